#include "server/orders/vocabulary.h"

#include <map>

#include "absl/strings/str_cat.h"

namespace frg::orders {
namespace {

std::string WaveOf(const Harmonic& harmonic) {
  if (harmonic.l == 2 && harmonic.has_nodes_along_bonds) return "dxy";
  return {"spdfghiklm"[harmonic.l]};
}

Name Magnet(const DensityTraits& traits) {
  const std::string prefix = traits.is_commensurate ? "" : "incommensurate ";
  if (traits.place == Place::kElsewhere) return {"sdw", "spin-density wave"};
  if (traits.place == Place::k120Degrees) return {"af", prefix + "120-degree antiferromagnet"};
  if (traits.pattern == Pattern::kAlternating) return {"altermagnet", "altermagnet"};
  if (traits.pattern == Pattern::kUnbalanced) return {"ferrimagnet", prefix + "ferrimagnet"};
  if (traits.place == Place::kNeel) return {"af", prefix + "antiferromagnet"};
  if (traits.pattern == Pattern::kParallel) return {"fm", prefix + "ferromagnet"};
  return {"af", prefix + "antiferromagnet within the cell"};
}

Name SpinOrder(const DensityTraits& traits) {
  if (traits.carrier == Carrier::kAtoms) return Magnet(traits);
  if (traits.carrier == Carrier::kOrbitals || traits.carrier == Carrier::kCurrentsInAtoms) {
    return {"spin_orbital_order", "spin order between the orbitals of an atom"};
  }
  if (traits.carrier == Carrier::kCurrents) return {"spin_current", "spin-current order"};
  if (traits.place == Place::kCentre && traits.shape == Shape::kSymmetric) {
    return {"fm", "ferromagnet, on bonds"};
  }
  if (traits.place == Place::kCentre && traits.shape == Shape::kQuadrupolar) {
    return {"spin_nematic", "spin nematic (spin Pomeranchuk order)"};
  }
  return {"spin_bond_order", "spin bond order"};
}

Name ChargeOrder(const DensityTraits& traits) {
  const bool on_bonds = traits.carrier == Carrier::kBonds;
  if (traits.carrier == Carrier::kCurrentsInAtoms) {
    return {"orbital_moment", "order of orbital moments"};
  }
  if (traits.carrier == Carrier::kCurrents) {
    if (traits.has_one_orbital && traits.place == Place::kNeel &&
        traits.shape == Shape::kQuadrupolar) {
      return {"ddw", "d-density wave (staggered flux)"};
    }
    return {"loop_current", "loop-current order"};
  }
  // A long wave of the density itself is a charge-density wave, however long.
  const bool is_uniform = traits.place == Place::kCentre && (traits.is_commensurate || on_bonds ||
                                                             traits.shape == Shape::kQuadrupolar);
  if (is_uniform && traits.shape == Shape::kSymmetric) {
    if (on_bonds || (traits.carrier == Carrier::kAtoms && traits.pattern == Pattern::kParallel)) {
      return {"phase_separation", "phase separation"};
    }
    return {"charge_transfer", "charge transfer between orbitals"};
  }
  if (is_uniform && traits.shape == Shape::kQuadrupolar) {
    if (traits.has_one_orbital) return {"pomeranchuk", "nematic (Pomeranchuk order)"};
    return {"nematic", on_bonds ? "nematic bond order" : "nematic order of site charges"};
  }
  if (on_bonds) return {"bond_order", "charge bond order"};
  if (traits.carrier == Carrier::kOrbitals) return {"orbital_order", "orbital order"};
  return {"cdw", is_uniform ? "charge order within the cell" : "charge-density wave"};
}

}  // namespace

Name NameOf(const PairTraits& traits) {
  const bool is_mixed = traits.singlet && traits.triplet;
  const std::string parity = traits.singlet ? "singlet" : "triplet";
  if (!traits.at_rest) {
    return {"pdw", (is_mixed ? "mixed singlet and triplet" : parity) + " pair-density wave"};
  }
  // A mixture goes by its singlet, however small, so that its weights draw no border.
  const Harmonic harmonic = traits.singlet ? *traits.singlet : *traits.triplet;
  Name name{"sc_" + WaveOf(harmonic), absl::StrCat(WaveOf(harmonic), "-wave ", parity)};
  if (traits.singlet.has_value() != (harmonic.l % 2 == 0)) name.label += "_" + parity;
  const bool changes_sign = harmonic.l == 0 && (traits.sign == GapSign::kBetweenSheets ||
                                                traits.sign == GapSign::kWithinSheets);
  if (changes_sign) name.title = "s+- " + parity;
  if (is_mixed) {
    name.title =
        absl::StrCat("mixed ", name.title, " and ", WaveOf(*traits.triplet), "-wave triplet");
  }
  name.title += " superconductor";
  if (traits.partners > 1)
    name.title += traits.partners == 2 ? ", a doublet" : ", with three partners";
  if (changes_sign) {
    name.title += traits.sign == GapSign::kBetweenSheets
                      ? ", whose gap changes sign between the bands"
                      : ", whose gap changes sign at nodes";
  }
  return name;
}

Name NameOf(const DensityTraits& traits) {
  return traits.is_spin ? SpinOrder(traits) : ChargeOrder(traits);
}

std::string PresentLabel(const std::string& label) {
  static const auto* const kRenamed = new std::map<std::string, std::string>{
      {"pomeranchuk_s", "phase_separation"},     {"pomeranchuk_p", "loop_current"},
      {"pomeranchuk_dxy", "pomeranchuk"},        {"pomeranchuk_g", "bond_order"},
      {"spin_pomeranchuk", "spin_nematic"},      {"spin_pomeranchuk_s", "fm"},
      {"spin_pomeranchuk_p", "spin_current"},    {"spin_pomeranchuk_dxy", "spin_nematic"},
      {"spin_pomeranchuk_g", "spin_bond_order"}, {"spin_ddw", "spin_current"}};
  const auto found = kRenamed->find(label);
  return found == kRenamed->end() ? label : found->second;
}

}  // namespace frg::orders
