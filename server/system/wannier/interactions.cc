#include "server/system/wannier/interactions.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_format.h"
#include "common/numbers.h"
#include "server/system/check.h"
#include "server/system/terms.h"
#include "server/system/wannier/crpa.h"
#include "server/system/wannier/cutoff.h"
#include "server/system/wannier/symmetrise.h"

namespace frg {
namespace {

using Interactions = std::vector<v1::System::Interaction>;

double ValueOn(const ByCell& matrices, const Bond& bond) {
  const auto found = matrices.find(bond.cell);
  return found == matrices.end() ? 0 : found->second(bond.from, bond.to).real();
}

// For one term. Its errors lack the term's place.
class InteractionExpander {
 public:
  InteractionExpander(SystemSource& source, const WannierOrbitals& orbitals,
                      const Attachments& files, std::optional<double> tolerance)
      : source_(source),
        orbitals_(orbitals),
        files_(files),
        tolerance_(tolerance),
        defaults_(OrThrow(ResolveParameters(source, {}))),
        lattice_(LatticeAsWritten(source, defaults_, /*spins=*/1)) {}

  Interactions Expand(const v1::System::Interaction& term) {
    if (IsCrpa(term)) return FromFiles(term);
    return term.reach().empty() || orbitals_.heights.empty() ? Interactions{term} : InSlab(term);
  }

 private:
  template <typename... Parts>
  static void Require(bool holds, const Parts&... cause) {
    if (!holds) Refuse(cause...);
  }

  static double ReachOf(const v1::System::Interaction& term) {
    if (term.reach().empty()) return INFINITY;
    Require(NamesIn(term.reach()).empty(), "here reach must be a number, without parameters");
    return OrThrow(EvaluateExpression(term.reach(), {}));
  }

  // A system knows only the distance r within its plane. So each two orbitals get a tail of their
  // own, with the height between them in it.
  Interactions InSlab(const v1::System::Interaction& tail) const {
    constexpr double kSameHeight = 0.02;
    const double reach = ReachOf(tail) + kRangeMargin;
    std::vector<double> known = {0};
    Interactions terms;
    for (int pair = 0; pair < lattice_.size() * lattice_.size(); ++pair) {
      const auto [b, a] = std::div(pair, lattice_.size());
      const std::array names = {lattice_.orbitals[a].name, lattice_.orbitals[b].name};
      if (a > b || (!tail.between().empty() && !std::ranges::is_permutation(names, tail.between())))
        continue;
      // Equivalent pairs must get the very same height.
      double height = (orbitals_.heights[a] - orbitals_.heights[b]).norm();
      const auto same =
          std::ranges::find_if(known, [&](double h) { return std::abs(h - height) < kSameHeight; });
      height = same == known.end() ? known.emplace_back(RoundToDigits(height, 9)) : *same;
      if (height > reach) continue;
      v1::System::Interaction term = tail;
      *term.mutable_between() = {names.begin(), names.end()};
      if (height > 0) {
        term.set_value(
            Substituted(tail.value(), "r", absl::StrCat("sqrt(r^2+", Shortest(height), "^2)")));
        term.set_reach(
            Shortest(std::max(0.0, std::sqrt(reach * reach - height * height) - kRangeMargin)));
      }
      terms.push_back(term);
      const Eigen::Vector3d step = lattice_.orbitals[a].position - lattice_.orbitals[b].position;
      if (height == 0 || !IsWhole(step)) continue;
      // One lies straight above the other.
      term.clear_reach();
      term.set_value(Substituted(tail.value(), "r", Shortest(height)));
      const Cell cell = Cell::Nearest(step);
      term.mutable_cell()->Add(cell.begin(), cell.begin() + lattice_.dimension);
      terms.push_back(term);
    }
    return terms;
  }

  // Between the system's orbitals, in the file's three dimensions.
  ByCell ReadMatrices(const std::string& name) const {
    const WannierFunctions& functions = orbitals_.functions;
    ByCell matrices = ReadInteraction(NamedFile(name, files_));
    const int size = matrices.empty() ? 0 : static_cast<int>(matrices.begin()->second.rows());
    Require(size == lattice_.size() || size == functions.count(), name, " has ", size,
            " Wannier functions, but there are ", lattice_.size(), " orbitals");
    Require(matrices.contains({}), name, " has no entries for R = 0");
    const Eigen::Vector3d tells_cells_apart = DirectionsOf(matrices);
    std::vector<int> rows;
    std::vector<Cell> moved;
    for (int a = 0; a < lattice_.size(); ++a) {
      const int function = a * orbitals_.spins;
      rows.push_back(size == lattice_.size() ? a : functions.in_file[function]);
      moved.push_back(
          Cell::Nearest(functions.moved[function].vector().cwiseProduct(tells_cells_apart)));
    }
    for (auto& [cell, matrix] : matrices) matrix = matrix(rows, rows).eval();
    return Moved(matrices, moved);
  }

  // Two orbitals repel most where they are nearest, and more than they exchange.
  void CheckMatrices(const ByCell& u, const ByCell& j) const {
    double noise = 0;
    for (int a = 0; a < lattice_.size(); ++a)
      noise = std::max(noise, 0.05 * std::abs(ValueOn(u, {a, a, {}})));
    const std::vector<Cell> around = CellsAround(lattice_.dimension, 1);
    for (int pair = 0; pair < lattice_.size() * lattice_.size(); ++pair) {
      const auto [b, a] = std::div(pair, lattice_.size());
      const Cell nearest =
          Cell::Nearest(lattice_.orbitals[a].position - lattice_.orbitals[b].position);
      std::vector<Bond> near;
      near.reserve(around.size());
      for (Cell step : around) near.push_back({a, b, nearest + step});
      const double shortest = lattice_.Shells(near)[0] + 0.1;
      double repulsion = 0;
      for (const Bond& bond : near) {
        if (lattice_.Length(bond) < shortest)
          repulsion = std::max(repulsion, std::abs(ValueOn(u, bond)));
      }
      const std::string names = lattice_.orbitals[a].name + " and " + lattice_.orbitals[b].name;
      for (const auto& [cell, matrix] : u) {
        Require(matrix(a, b).real() <= repulsion + noise, "U between ", names,
                " is largest where they are not nearest; are its functions in the same cells and "
                "order as the orbitals?");
        Require(ValueOn(j, {a, b, cell}) <= repulsion + noise, "between ", names,
                " J exceeds U; are the files u and j swapped?");
      }
    }
  }

  // The hoppings alone, with each orbital in the cell of its position as it was written.
  Model HoppingsAsWritten() const {
    SystemSource bare{source_.system};
    bare.system.clear_interaction();
    const Model model =
        BuildModel(bare, PlaceTerms(bare, defaults_), defaults_, Hoppings::kSymmetrised);
    const Lattice written = LatticeAsWritten(bare, defaults_, model.spins());
    std::vector<Cell> homes(written.size());
    for (int a = 0; a < written.size(); ++a) {
      homes[a] = Cell::Nearest(written.orbitals[a].position - model.lattice.orbitals[a].position);
    }
    return {written, model.spin_orbit, Moved(model.hoppings, homes)};
  }

  // RESPACK may give J for R = 0 alone. Two functions of one atom that lay in different cells then
  // lack their Hund's coupling. These are such atoms.
  std::set<int> AtomsWithoutJ(const ByCell& j) const {
    const std::vector<Cell>& moved = orbitals_.functions.moved;
    const std::vector<int> atom_of = lattice_.Atoms();
    std::set<int> lacking;
    for (int pair = 0; pair < lattice_.size() * lattice_.size(); ++pair) {
      const auto [b, a] = std::div(pair, lattice_.size());
      const auto apart =
          orbitals_.plane.InPlane(moved[a * orbitals_.spins] - moved[b * orbitals_.spins]);
      if (atom_of[a] != atom_of[b] || !apart) continue;
      if (ValueOn(j, {a, b, {}}) == 0 && ValueOn(j, {a, b, *apart}) != 0)
        lacking.insert(atom_of[a]);
    }
    return lacking;
  }

  void FillIn(const std::set<int>& lacking, const Model& model, const std::string& file,
              SparseVertex& vertex) {
    if (lacking.empty()) return;
    const auto fault = [&](int atom) {
      return absl::StrCat(file, " lacks J between functions of the atom of ",
                          lattice_.orbitals[atom].name, " that lay in different cells");
    };
    const std::set<int> left =
        vertex.FillIn(lacking, lattice_.Atoms(), OperationsToAverage(model, kExactTolerance));
    if (!left.empty()) {
      Refuse(fault(*left.begin()),
             "; compute J beyond R = 0, or set tolerance = 0 to go on without it");
    }
    source_.notes.push_back(fault(*lacking.begin()) +
                            ", so it got the interaction of an equivalent atom");
  }

  SparseVertex WithSymmetry(const SparseVertex& vertex, const Model& model,
                            const std::string& file) {
    const std::vector<Operation> operations = OperationsToAverage(model, kExactTolerance);
    // Where symmetry mixes the functions, the entries that the files omit spoil it by a part of J.
    const double mixing = orbitals_.basis || !OnlyPermute(operations) ? 15 : 1;
    const double bond = std::max(StrongestBond(model), 1e-300);
    const double per_tolerance = mixing * vertex.Largest() / bond;
    SparseVertex mean = vertex.Averaged(operations);
    const double change = mean.Distance(vertex);
    const bool is_near = change <= per_tolerance * tolerance_.value_or(kUsualTolerance * bond);
    source_.notes.push_back(
        is_near ? absl::StrFormat("%s: giving the interaction the symmetry %s changed no entry by "
                                  "more than %.2g, against %.3g for the largest",
                                  file, SymmetryName(model), change, vertex.Largest())
                : absl::StrFormat("%s: the interaction misses the symmetry %s by %.2g; tolerance = "
                                  "%.2g would restore it",
                                  file, SymmetryName(model), change, 1.1 * change / per_tolerance));
    return is_near ? mean : vertex;
  }

  Interactions FromFiles(const v1::System::Interaction& crpa) {
    const ByCell whole = ReadMatrices(crpa.u());
    const ByCell u = orbitals_.plane.Cut(whole);
    const ByCell j = orbitals_.plane.Cut(ReadMatrices(crpa.j()));
    CheckMatrices(u, j);
    const double reach = ReachOf(crpa);
    if (const double leaving = orbitals_.plane.LargestLeaving(whole).first;
        leaving > 0 && reach > 0) {
      source_.notes.push_back(absl::StrFormat(
          "%s: entries of up to %.2g leave the plane, and are dropped", crpa.u(), leaving));
    }
    SparseVertex vertex(lattice_, u, j, reach);
    if (orbitals_.basis) vertex = vertex.InBasis(*orbitals_.basis);
    if (tolerance_ != 0) {
      const Model model = HoppingsAsWritten();
      FillIn(AtomsWithoutJ(j), model, crpa.j(), vertex);
      vertex = WithSymmetry(vertex, model, crpa.u());
    }
    const double largest = vertex.Largest();
    Interactions terms;
    for (const auto& [sites, value, index] : vertex.Entries()) {
      if (WithoutNoise(value, largest) == 0) continue;
      v1::System::Interaction& term = terms.emplace_back();
      term.set_kind("vertex");
      term.set_value(Shortest(WithoutNoise(value, largest)));
      term.set_scale(crpa.scale());
      for (const auto& [orbital, cell] : sites) {
        if (!term.orbitals().empty()) {
          term.add_cells()->mutable_components()->Add(cell.begin(),
                                                      cell.begin() + lattice_.dimension);
        }
        term.add_orbitals(lattice_.orbitals[orbital].name);
      }
    }
    return terms;
  }

  SystemSource& source_;
  const WannierOrbitals& orbitals_;
  const Attachments& files_;
  std::optional<double> tolerance_;
  ParameterValues defaults_;
  Lattice lattice_;  // without spin
};

}  // namespace

void ExpandInteractions(SystemSource& source, const WannierOrbitals& orbitals,
                        const Attachments& files, std::optional<double> tolerance) {
  InteractionExpander expander(source, orbitals, files, tolerance);
  const auto given = std::exchange(*source.system.mutable_interaction(), {});
  const Origins origins = source.origins;
  for (int i = 0; i < given.size(); ++i) {
    const std::string place = origins.Of("interaction", i);
    for (const auto& term : Blaming(place + ": ", [&] { return expander.Expand(given[i]); })) {
      source.origins.places[{"interaction", source.system.interaction_size()}] = place;
      *source.system.add_interaction() = term;
    }
    if (source.system.hopping_size() + source.system.interaction_size() > kMaxTerms) {
      Refuse(place, ": a system may have at most ", kMaxTerms, " terms; take a shorter reach");
    }
  }
}

}  // namespace frg
