#include "server/system/wannier/import.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "common/numbers.h"
#include "common/status.h"
#include "server/system/canonical.h"
#include "server/system/check.h"
#include "server/system/limits.h"
#include "server/system/terms.h"
#include "server/system/wannier/cutoff.h"
#include "server/system/wannier/interactions.h"
#include "server/system/wannier/symmetrise.h"

namespace frg {
namespace {

// Its methods throw StatusError.
class Importer {
 public:
  Importer(SystemSource source, const Attachments& files)
      : source_(std::move(source)),
        system_(source_.system),
        files_(files),
        name_(system_.wannier90()),
        orbitals_(name_.empty() ? WannierOrbitals{{system_.orbitals_size(), {}}, PlaneOf(source_)}
                                : ReadOrbitals(source_, files)) {}

  SystemSource Run() && {
    const std::string tolerance = system_.tolerance();
    const std::string cutoff = name_.empty() ? "" : system_.cutoff();
    system_.clear_plane();
    system_.clear_tolerance();
    const bool lists_hoppings = !system_.hopping().empty();
    if (!name_.empty()) {
      system_.clear_wannier90();
      system_.clear_wannier90_down();
      system_.clear_spinors();
      system_.clear_cutoff();
      if (system_.mean_field().empty()) system_.set_mean_field("included");
      // With spinors, this term keeps the system spinful.
      if (spins() == 2 || !lists_hoppings) AddHopping({0, 0, {}}, spins() == 2 ? 3 : 0, 0);
    }
    // The user's own terms are checked first.
    OrThrow(CheckSystem(source_));
    defaults_ = OrThrow(ResolveParameters(source_, {}));
    if (!tolerance.empty()) tolerance_ = Energy("tolerance", tolerance);
    if (!name_.empty()) {
      AddFileHoppings(cutoff.empty() ? std::nullopt : std::optional(Energy("cutoff", cutoff)),
                      lists_hoppings);
    }
    ExpandInteractions(source_, orbitals_, files_, tolerance_);
    if (!name_.empty()) CompareSymmetries();
    return CanonicalSystem(std::move(source_));
  }

 private:
  int spins() const { return orbitals_.spins; }

  template <typename... Parts>
  static void Require(bool holds, const std::string& place, const Parts&... cause) {
    if (!holds) Refuse(place, ": ", cause...);
  }

  template <typename... Arguments>
  void Note(const std::string& file, const absl::FormatSpec<Arguments...>& format,
            const Arguments&... arguments) {
    source_.notes.push_back(file + ": " + absl::StrFormat(format, arguments...));
  }

  double Energy(const char* key, const std::string& text) const {
    const absl::StatusOr<double> value = EvaluateExpression(text, defaults_);
    Require(value.ok() && *value >= 0, source_.origins.Of(key), key, " is ", Excerpt(text),
            ", but must be an energy of at least 0");
    return *value;
  }

  // Orbitals with one label can be combined anew, and no term of the user's would notice.
  std::vector<int> Labels(const Lattice& lattice, bool lists_hoppings) const {
    std::map<std::string, int> numbers;
    std::vector<int> labels;
    for (int a = 0; const int atom : lattice.Atoms()) {
      const std::string& name = lattice.orbitals[a++].name;
      std::string label = lists_hoppings ? name : absl::StrCat(" ", atom);
      for (const auto& term : system_.interaction()) {
        const bool is_local = term.kind() == "hubbard" || term.kind() == "slater";
        const bool is_named =
            std::ranges::count(term.orbitals(), name) + std::ranges::count(term.between(), name) >
            0;
        if (term.kind() == "kanamori") {
          label += is_named ? " in" : " out";
        } else if (is_named || (is_local && term.orbitals().empty())) {
          label = name;
        }
      }
      labels.push_back(numbers.try_emplace(label, numbers.size()).first->second);
    }
    return labels;
  }

  void AddFileHoppings(std::optional<double> cutoff, bool lists_hoppings) {
    Model model{LatticeAsWritten(source_, defaults_, spins()), spins() == 2,
                orbitals_.plane.Cut(orbitals_.functions.hoppings)};
    Require(LargestHopping(model.hoppings) > 0, source_.origins.Of("wannier90"), name_,
            " has no hopping in the plane");
    const double tolerance = tolerance_.value_or(kUsualTolerance * StrongestBond(model));
    const auto [symmetrised, near_miss] = Symmetrise(model, tolerance);
    Note(name_,
         "the hoppings have the symmetry %s; making it exact changed none by more than %.2g "
         "(tolerance %.2g)",
         symmetrised.group, symmetrised.change, tolerance);
    if (near_miss) {
      absl::StrAppendFormat(&source_.notes.back(), "; tolerance = %.2g would give them %s",
                            1.1 * near_miss->change, near_miss->group);
    }
    Model exact{model.lattice, model.spin_orbit, symmetrised.hoppings};
    CheckInteractionsFit(exact, /*is_adapted=*/false);
    if (tolerance > 0)
      orbitals_.basis = AdaptedOrbitals(exact, Labels(model.lattice, lists_hoppings));
    if (orbitals_.basis) {
      model.hoppings = InBasis(model.hoppings, *orbitals_.basis);
      exact.hoppings = InBasis(exact.hoppings, *orbitals_.basis);
      exact.hoppings = Symmetrise(exact, tolerance).result.hoppings;
      Note(name_,
           "each atom's functions were replaced by the combinations that its symmetry picks");
    }
    CheckInteractionsFit(exact, /*is_adapted=*/true);

    const double least = cutoff ? *cutoff : HarmlessCutoff(exact);
    if (cutoff) NoteCutoff(exact, least);
    AddHoppings(AboveCutoff(model.hoppings, exact, least),
                AboveCutoff(exact.hoppings, exact, least));
  }

  void NoteCutoff(const Model& exact, double cutoff) {
    Note(name_, "dropping the hoppings below %.3g moved no band by more than %.2g", cutoff,
         BandShift(exact, cutoff));
    if (!source_.fermi_energy) return;
    absl::StrAppendFormat(&source_.notes.back(), ", and those at the Fermi level by %.2g",
                          BandShift(exact, cutoff, source_.fermi_energy));
  }

  // Files of cRPA refer to the functions as they were, and typed interactions to the adapted ones.
  void CheckInteractionsFit(const Model& exact, bool is_adapted) const {
    const double noise = 0.25 * LargestHopping(exact.hoppings);
    const auto mixes = [&] {
      const std::optional<Operation> reversal = FindTimeReversal(exact, kExactTolerance);
      return reversal && reversal->unitary.diagonal().cwiseAbs().minCoeff() < 0.7;
    };
    const bool is_complex = spins() == 1 && !exact.HasRealHoppings(noise) && mixes();
    for (int i = 0; i < system_.interaction_size(); ++i) {
      const v1::System::Interaction& term = system_.interaction(i);
      const int count = term.orbitals().empty() ? system_.orbitals_size() : term.orbitals_size();
      const bool moves_pairs = term.kind() == "kanamori" || term.kind() == "slater" || IsCrpa(term);
      if (!moves_pairs || count == 1 || IsCrpa(term) == is_adapted) continue;
      const std::string place = source_.origins.Of("interaction", i);
      Require(!is_complex, place, term.kind(), " assumes real orbitals, but those of ", name_,
              " are complex combinations, which time reversal takes into each other");
      Require(!orbitals_.has_unknown_spin_frames, place, "Hund's coupling needs one spin frame on ",
              "each atom, but the spinors of ", name_, " have phases that its hoppings do not fix");
      Require(term.kind() != "slater" || count <= 3 || !orbitals_.has_unknown_signs, place,
              "slater depends on the signs of its orbitals, but the functions of ", name_,
              " have lost those of their projections; use kanamori, or keep the projections");
    }
  }

  void AddHopping(const Bond& bond, int axis, Complex value) {
    auto& term = *system_.add_hopping();
    term.add_between(system_.orbitals(bond.from).name());
    term.add_between(system_.orbitals(bond.to).name());
    term.mutable_cell()->Add(bond.cell.begin(), bond.cell.begin() + orbitals_.plane.dimension);
    term.set_value(Shortest(value.real()));
    if (value.imag() != 0 && bond != bond.Reversed()) term.set_imaginary(Shortest(value.imag()));
    if (axis > 0) term.set_spin(std::string(1, "xyz"[axis - 1]));
  }

  // By bond and Pauli matrix, each pair once.
  std::map<std::pair<Bond, int>, Complex> PartsOf(const ByCell& hoppings, double largest) const {
    std::map<std::pair<Bond, int>, Complex> parts;
    const int orbitals = system_.orbitals_size();
    for (int axis = 0; axis < spins() * spins(); ++axis) {
      const Eigen::Matrix2cd pauli = Pauli(axis).conjugate() / spins();
      for (const auto& [cell, hopping] : hoppings) {
        for (int pair = 0; pair < orbitals * orbitals; ++pair) {
          const Bond bond{pair / orbitals, pair % orbitals, cell};
          if (bond < bond.Reversed()) continue;
          const auto block =
              hopping.block(spins() * bond.from, spins() * bond.to, spins(), spins());
          const Complex part = pauli.topLeftCorner(spins(), spins()).cwiseProduct(block).sum();
          const Complex value(WithoutNoise(part.real(), largest),
                              WithoutNoise(part.imag(), largest));
          if (value != 0.0) parts[{bond, axis}] = value;
        }
      }
    }
    return parts;
  }

  void AddHoppings(const ByCell& given, const ByCell& exact) {
    const double largest = LargestHopping(given);
    auto parts = PartsOf(given, largest);
    auto corrections = PartsOf(Difference(exact, given), largest);
    if (parts.size() + corrections.size() > kMaxTerms / 2) {
      parts = PartsOf(exact, largest);
      corrections.clear();
      Note(name_, "it is too large to keep as it was too, so its bands are the symmetrised ones");
    }
    Require(parts.size() < kMaxTerms, source_.origins.Of("wannier90"), name_, " has more than ",
            kMaxTerms, " different hoppings; drop the small ones with `cutoff`");
    for (const auto& [place, value] : parts) AddHopping(place.first, place.second, value);
    for (const auto& [place, value] : corrections) {
      AddHopping(place.first, place.second, value);
      system_.mutable_hopping()->rbegin()->set_symmetrising(true);
    }
  }

  void CompareSymmetries() {
    if (system_.interaction().empty()) return;
    Model model =
        BuildModel(source_, PlaceTerms(source_, defaults_), defaults_, Hoppings::kSymmetrised);
    const std::string whole = SymmetryName(model);
    model.vertex.clear();
    if (whole == SymmetryName(model)) return;
    Note(name_,
         "the interaction lowers the symmetry from %s to %s; check the orbitals that it names",
         SymmetryName(model), whole);
  }

  SystemSource source_;
  v1::System& system_;
  const Attachments& files_;
  std::string name_;  // of the Hamiltonian's file, if there is one
  WannierOrbitals orbitals_;
  ParameterValues defaults_;
  std::optional<double> tolerance_;  // as given
};

}  // namespace

bool IsSpareFile(const v1::System& system, const std::string& name) {
  return name != system.wannier90() && name != system.wannier90_down() &&
         (absl::StrContains(name, "_tb.dat") || absl::StrContains(name, ".wout"));
}

std::vector<std::string> WantedFiles(const v1::System& system) {
  std::vector<std::string> named;
  std::vector<std::string> beside;
  for (const std::string& name : {system.wannier90(), system.wannier90_down()}) {
    if (name.empty()) continue;
    named.push_back(name);
    std::ranges::copy(FilesOfRun(name), std::back_inserter(beside));
  }
  for (const auto& term : system.interaction()) {
    if (IsCrpa(term)) named.insert(named.end(), {term.u(), term.j()});
  }
  // They come last, so that they take no room from the others.
  std::stable_partition(beside.begin(), beside.end(),
                        [&](const auto& name) { return !IsSpareFile(system, name); });
  named.insert(named.end(), beside.begin(), beside.end());
  std::set<std::string> seen = {""};
  std::erase_if(named, [&](const std::string& name) { return !seen.insert(name).second; });
  return named;
}

absl::StatusOr<SystemSource> ImportFiles(SystemSource source, const Attachments& files) {
  return Guarded(
      [&]() -> absl::StatusOr<SystemSource> { return Importer(std::move(source), files).Run(); });
}

}  // namespace frg
