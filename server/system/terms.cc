#include "server/system/terms.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "common/status.h"
#include "server/system/limits.h"
#include "server/system/slater.h"

namespace frg {
namespace {

// One part of a system, whose errors name its origin.
struct Part {
  [[noreturn]] void Fail(const absl::Status& cause) const {
    throw StatusError(Within(source.origins.Of(key, index), cause));
  }

  template <typename T>
  T Get(absl::StatusOr<T> value) const {
    if (!value.ok()) Fail(value.status());
    return *std::move(value);
  }

  double Number(const std::string& text, const ParameterValues& values) const {
    return text.empty() ? 0 : Get(EvaluateExpression(text, values));
  }

  const SystemSource& source;
  const char* key;
  int index = Origins::kWhole;
};

class Placer {
 public:
  Placer(const SystemSource& source, const ParameterValues& values) {
    const v1::System& system = source.system;
    const int dimension = lattice_.dimension = system.lattice_size();
    for (int i = 0; i < dimension; ++i) {
      for (int x = 0; x < dimension; ++x) {
        lattice_.vectors(x, i) =
            Part{source, "lattice", i}.Number(system.lattice(i).components(x), values);
      }
    }
    if (!(std::abs(lattice_.vectors.colwise().normalized().determinant()) > 1e-3)) {
      Part{source, "lattice"}.Fail(Invalid("the lattice vectors are linearly dependent"));
    }
    for (int i = dimension; i < 3; ++i) lattice_.vectors(i, i) = lattice_.Unit();

    for (int i = 0; i < system.orbitals_size(); ++i) {
      const Part part{source, "orbitals", i};
      Eigen::Vector3d position = Eigen::Vector3d::Zero();
      for (int x = 0; x < dimension; ++x) {
        position[x] = part.Number(system.orbitals(i).position(x), values);
      }
      if (position.cwiseAbs().maxCoeff() > kMaxCell) {
        part.Fail(Invalid("an orbital may be at most ", kMaxCell, " cells away"));
      }
      homes_.push_back(Cell::Nearest((position.array() + kLengthTolerance).floor()));
      lattice_.orbitals.push_back({system.orbitals(i).name(), position - homes_.back().vector()});
      indices_[system.orbitals(i).name()] = i;
    }
  }

  const Lattice& lattice() const { return lattice_; }

  Lattice AsWritten() const {
    Lattice lattice = lattice_;
    for (int a = 0; a < lattice.size(); ++a) lattice.orbitals[a].position += homes_[a].vector();
    return lattice;
  }

  template <typename Term>
  std::vector<Bond> Pairs(const Part& part, const Term& term) {
    const int a = term.between().empty() ? kAny : indices_.at(term.between(0));
    const int b = term.between().empty() ? kAny : indices_.at(term.between(1));
    if (term.has_neighbour()) return Counted(part, Neighbours(part, a, b, term.neighbour()));
    Cell cell{};
    std::copy(term.cell().begin(), term.cell().end(), cell.begin());
    return Counted(part, {Joining(a, b, cell)});
  }

  std::vector<Bond> Local(const Part& part, const v1::System::Interaction& term) {
    std::vector<int> orbitals;
    for (const std::string& name : OrbitalsOf(part.source.system, term)) {
      orbitals.push_back(indices_.at(name));
    }
    std::vector<Bond> bonds;
    for (int a : orbitals) {
      for (int b : orbitals) {
        if (term.kind() == "slater" ? a != orbitals[0]
                                    : a != b && (a > b || term.kind() != "kanamori"))
          continue;
        bonds.push_back(Joining(a, b, {}));
        if (lattice_.Length(bonds.back()) > kLengthTolerance) {
          part.Fail(Invalid(term.kind(), " needs orbitals of one atom, but ",
                            lattice_.orbitals[a].name, " and ", lattice_.orbitals[b].name,
                            " have different positions"));
        }
      }
    }
    return Counted(part, bonds);
  }

  std::vector<Bond> Legs(const v1::System::Interaction& term) {
    std::vector<Bond> bonds;
    for (int leg = 0; leg < 4; ++leg) {
      Cell cell{};
      if (leg > 0 && !term.cells().empty())
        std::ranges::copy(term.cells(leg - 1).components(), cell.begin());
      bonds.push_back(
          Joining(indices_.at(term.orbitals(0)), indices_.at(term.orbitals(leg)), cell));
    }
    return bonds;
  }

  std::vector<Bond> Tail(const Part& part, const v1::System::Interaction& term, double reach) {
    if (!(reach >= 0 && reach <= kMaxReach)) {
      part.Fail(Invalid("reach is ", reach, ", but must lie between 0 and ", kMaxReach));
    }
    std::set<int> named;
    for (const std::string& name : term.between()) named.insert(indices_.at(name));
    std::vector<Bond> bonds = part.Get(lattice_.BondsWithin(reach + kRangeMargin));
    std::erase_if(bonds, [&](const Bond& bond) {
      return bond < bond.Reversed() || lattice_.Length(bond) < kLengthTolerance ||
             (!named.empty() && named != std::set{bond.from, bond.to});
    });
    return Counted(part, bonds);
  }

 private:
  static constexpr int kAny = -1;

  // `cell` refers to the positions as they were written.
  Bond Joining(int a, int b, Cell cell) const { return {a, b, cell + homes_[b] - homes_[a]}; }

  const std::vector<Bond>& Neighbours(const Part& part, int a, int b, int rank) {
    const auto [entry, is_new] = neighbours_.try_emplace({a, b, rank});
    std::vector<Bond>& bonds = entry->second;
    if (!is_new) return bonds;
    Lattice among = lattice_;
    if (a != kAny) among.orbitals = {lattice_.orbitals[a], lattice_.orbitals[b]};
    std::vector<double> shells;
    for (double radius = 1.1; std::ssize(shells) <= rank; radius *= 1.3) {
      bonds = part.Get(among.BondsWithin(radius));
      std::erase_if(bonds, [&](const Bond& bond) {
        return among.Length(bond) < kLengthTolerance ||
               (a != kAny && (bond.from != 0 || bond.to != 1));
      });
      shells = among.Shells(bonds);
    }
    std::erase_if(bonds, [&](const Bond& bond) {
      const double length = among.Length(bond);
      return length < shells[rank - 1] || length >= shells[rank];
    });
    if (a != kAny) {
      for (Bond& bond : bonds) bond = {a, b, bond.cell};
    }
    if (a == b) std::erase_if(bonds, [](const Bond& bond) { return bond < bond.Reversed(); });
    return bonds;
  }

  std::vector<Bond> Counted(const Part& part, std::vector<Bond> bonds) {
    pairs_ += bonds.size();
    if (pairs_ > kMaxPairs) part.Fail(Invalid("the terms act on more than ", kMaxPairs, " pairs"));
    return bonds;
  }

  Lattice lattice_;
  std::vector<Cell> homes_;  // the cell of each orbital's position as it was written
  std::map<std::string, int> indices_;
  std::map<std::array<int, 3>, std::vector<Bond>> neighbours_;
  size_t pairs_ = 0;
};

Lattice WithSpins(Lattice lattice, int spins) {
  if (spins == 1) return lattice;
  for (const auto& [name, position] : std::exchange(lattice.orbitals, {})) {
    lattice.orbitals.insert(lattice.orbitals.end(),
                            {{name + " up", position}, {name + " down", position}});
  }
  return lattice;
}

void AddHopping(const Bond& bond, const Eigen::MatrixXcd& in_spin, Model& model) {
  const int size = model.lattice.size();
  const int spins = model.spins();
  auto& hopping = model.hoppings[bond.cell];
  if (hopping.size() == 0) hopping.setZero(size, size);
  hopping.block(spins * bond.from, spins * bond.to, spins, spins) += in_spin;
}

void AddEntry(VertexEntry entry, Model& model) {
  if (entry.value == 0) return;
  if (!model.spin_orbit) {
    model.vertex.push_back(entry);
    return;
  }
  for (int spins = 0; spins < 4; ++spins) {
    VertexEntry direct = entry;
    for (int leg = 0; leg < 4; ++leg) {
      direct.sites[leg].orbital = 2 * entry.sites[leg].orbital + (spins >> leg % 2) % 2;
    }
    VertexEntry exchanged = direct;
    std::swap(exchanged.sites[2], exchanged.sites[3]);
    exchanged.value = -entry.value;
    model.vertex.insert(model.vertex.end(), {direct, exchanged});
  }
}

void AddSlater(const Part& part, const std::vector<Bond>& bonds, const ParameterValues& values,
               double scale, Model& model) {
  const v1::System::Interaction& term = part.source.system.interaction(part.index);
  std::optional<double> ratio;
  if (!term.f4_over_f2().empty()) ratio = part.Number(term.f4_over_f2(), values);
  if (ratio && !(*ratio >= 0))
    part.Fail(Invalid("f4_over_f2 is ", *ratio, ", but must be at least 0"));
  const Eigen::MatrixXd v =
      part.Get(Harmonics::Named(HarmonicsOf(part.source.system, term)))
          .Interaction(part.Number(term.u(), values), part.Number(term.j(), values), ratio);
  const int n = static_cast<int>(bonds.size());
  const auto site = [&](int a) { return Site{bonds[a].to, bonds[a].cell}; };
  for (int i = 0; i < v.size(); ++i) {
    const auto [right, left] = std::div(i, n * n);
    AddEntry({{site(left / n), site(right / n), site(left % n), site(right % n)},
              scale * v(i),
              part.index},
             model);
  }
}

// The value of a term on each of its bonds. Equivalent bonds get the very same one.
std::vector<double> ValuesOn(const Part& part, const std::vector<Bond>& bonds,
                             ParameterValues values, const Model& model) {
  const v1::System::Interaction& term = part.source.system.interaction(part.index);
  std::vector<Bond> with_spin = bonds;
  for (Bond& bond : with_spin)
    bond = {bond.from * model.spins(), bond.to * model.spins(), bond.cell};
  std::map<double, double> by_shell;
  for (double distance : model.lattice.Shells(with_spin)) {
    values["r"] = distance;
    by_shell[distance] = part.Number(term.value(), values);
  }
  std::vector<double> result;
  result.reserve(with_spin.size());
  for (const Bond& bond : with_spin) {
    result.push_back(std::prev(by_shell.upper_bound(model.lattice.Length(bond)))->second);
  }
  return result;
}

void AddInteraction(const Part& part, const std::vector<Bond>& bonds, const ParameterValues& values,
                    Model& model) {
  const v1::System::Interaction& term = part.source.system.interaction(part.index);
  const double scale = term.scale().empty() ? 1 : part.Number(term.scale(), values);
  if (term.kind() == "slater") return AddSlater(part, bonds, values, scale, model);
  if (term.kind() == "vertex") {
    std::array<Site, 4> legs{};
    std::ranges::transform(bonds, legs.begin(), [](const Bond& b) { return Site{b.to, b.cell}; });
    const double value = scale * part.Number(term.value(), values);
    for (const std::array<Site, 4>& sites : ImagesOf(legs))
      AddEntry({sites, value, part.index}, model);
    return;
  }
  const std::vector<double> on_bonds =
      term.reach().empty() ? std::vector(bonds.size(), part.Number(term.value(), values))
                           : ValuesOn(part, bonds, values, model);
  const double u = scale * part.Number(term.u(), values);
  const double hund = scale * part.Number(term.j(), values);
  for (size_t i = 0; i < bonds.size(); ++i) {
    const double value = term.kind() == "kanamori" ? u : scale * on_bonds[i];
    const Site first{bonds[i].from, {}};
    const Site second{bonds[i].to, bonds[i].cell};
    if (first == second) {
      AddEntry({{first, first, first, first}, value, part.index}, model);
      continue;
    }
    // V(a,b,a,b), V(a,b,b,a) and V(a,a,b,b).
    std::array<double, 3> on_pair = {value - 2 * hund, hund, hund};
    if (term.kind() == "exchange") on_pair = {-value / 4, -value / 2, 0};
    for (const auto& [a, b] : {std::pair{first, second}, {second, first}}) {
      AddEntry({{a, b, a, b}, on_pair[0], part.index}, model);
      AddEntry({{a, b, b, a}, on_pair[1], part.index}, model);
      AddEntry({{a, a, b, b}, on_pair[2], part.index}, model);
    }
  }
}

}  // namespace

bool HasSpinOrbit(const v1::System& system) {
  return std::any_of(system.hopping().begin(), system.hopping().end(),
                     [](const auto& term) { return !term.spin().empty(); });
}

std::vector<bool> InteractingOrbitals(const v1::System& system) {
  std::set<std::string> named;
  bool all = system.interaction().empty();
  for (const auto& term : system.interaction()) {
    named.insert(term.orbitals().begin(), term.orbitals().end());
    named.insert(term.between().begin(), term.between().end());
    all |= term.orbitals().empty() && term.between().empty();
  }
  const int spins = HasSpinOrbit(system) ? 2 : 1;
  std::vector<bool> interacting;
  for (const auto& orbital : system.orbitals()) {
    interacting.insert(interacting.end(), spins, all || named.contains(orbital.name()));
  }
  return interacting;
}

std::vector<std::string> OrbitalsOf(const v1::System& system, const v1::System::Interaction& term) {
  std::vector<std::string> names(term.orbitals().begin(), term.orbitals().end());
  for (int a = 0; term.orbitals().empty() && a < system.orbitals_size(); ++a) {
    names.push_back(system.orbitals(a).name());
  }
  return names;
}

std::vector<std::string> HarmonicsOf(const v1::System& system,
                                     const v1::System::Interaction& term) {
  if (term.harmonics().empty()) return OrbitalsOf(system, term);
  return {term.harmonics().begin(), term.harmonics().end()};
}

Lattice LatticeAsWritten(const SystemSource& source, const ParameterValues& values, int spins) {
  return WithSpins(Placer(source, values).AsWritten(), spins);
}

PlacedTerms PlaceTerms(const SystemSource& source, const ParameterValues& values) {
  Placer placer(source, values);
  PlacedTerms terms{WithSpins(placer.lattice(), HasSpinOrbit(source.system) ? 2 : 1)};
  for (int i = 0; i < source.system.hopping_size(); ++i) {
    terms.hopping.push_back(placer.Pairs({source, "hopping", i}, source.system.hopping(i)));
  }
  for (int i = 0; i < source.system.interaction_size(); ++i) {
    const Part part{source, "interaction", i};
    const v1::System::Interaction& term = source.system.interaction(i);
    std::vector<Bond>& bonds = terms.interaction.emplace_back();
    if (term.kind() == "vertex") {
      bonds = placer.Legs(term);
    } else if (!term.reach().empty()) {
      bonds = placer.Tail(part, term, part.Number(term.reach(), values));
    } else if (term.has_neighbour() || !term.between().empty()) {
      bonds = placer.Pairs(part, term);
    } else {
      bonds = placer.Local(part, term);
    }
  }
  return terms;
}

Model BuildModel(const SystemSource& source, const PlacedTerms& terms,
                 const ParameterValues& values, Hoppings hoppings) {
  Model model{.lattice = terms.lattice, .spin_orbit = HasSpinOrbit(source.system)};
  for (int i = 0; i < source.system.hopping_size(); ++i) {
    const Part part{source, "hopping", i};
    const v1::System::Hopping& term = source.system.hopping(i);
    const Complex value(part.Number(term.value(), values), part.Number(term.imaginary(), values));
    if (value == 0.0 || (term.symmetrising() && hoppings == Hoppings::kAsGiven)) continue;
    const int axis = term.spin().empty() ? 0 : term.spin()[0] - 'x' + 1;
    const Eigen::MatrixXcd in_spin =
        value * Pauli(axis).topLeftCorner(model.spins(), model.spins());
    for (const Bond& bond : terms.hopping[i]) {
      AddHopping(bond, in_spin, model);
      if (bond != bond.Reversed()) AddHopping(bond.Reversed(), in_spin.adjoint(), model);
    }
    if (model.hoppings.size() > kMaxHoppingCells) {
      part.Fail(Invalid("the hoppings reach more than ", kMaxHoppingCells, " cells"));
    }
  }
  AddInteractions(source, terms, values, model);
  return model;
}

void AddInteractions(const SystemSource& source, const PlacedTerms& terms,
                     const ParameterValues& values, Model& model) {
  for (int i = 0; i < source.system.interaction_size(); ++i) {
    AddInteraction({source, "interaction", i}, terms.interaction[i], values, model);
  }
}

}  // namespace frg
