#include "server/orders/naming.h"

#include <Eigen/LU>
#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/orders/gap.h"
#include "server/orders/magnets.h"
#include "server/orders/spin.h"

namespace frg::orders {
namespace {

// A part with less weight than this is what a perturbation has mixed in.
constexpr double kAdmixture = 0.01;
// A wave on bonds moves some density too. Only with less weight than this does it go by the bonds.
constexpr double kOnAtoms = 0.1;
// A symmetry that holds only roughly names a mode which has this weight in one representation.
constexpr double kPure = 0.9;
// How much a symmetry may change the bands, as shares of their width.
constexpr std::array<double, 2> kTolerances = {0.03, 3e-4};

Shape ShapeOf(const Representation& representation) {
  if (representation.IsTrivial()) return Shape::kSymmetric;
  return representation.group.size() > 2 && representation.HasHarmonic(2) ? Shape::kQuadrupolar
                                                                          : Shape::kOther;
}

void SetRepresentation(const Representation& representation, Description& out) {
  if (representation.weight < kPure) return;
  out.representation = representation.name;
  out.group = GroupName(representation.group);
}

}  // namespace

Namer::Namer(Model model, double mu, const FermiBands& bands, Skeleton skeleton)
    : model_(std::move(model)), mu_(mu), bands_(bands), skeleton_(std::move(skeleton)) {
  const Lattice& drawn = skeleton_.lattice;
  const int spins = model_.spins();
  Lattice kept{drawn.dimension, drawn.vectors};
  std::vector<int> numbers(drawn.size(), -1);  // of the orbitals that are kept, with their spin up
  selection_.setZero(drawn.size() / spins, std::ranges::count(skeleton_.active, true) / spins);
  for (int a = 0; a < drawn.size(); a += spins) {
    if (!skeleton_.active[a]) continue;
    std::fill_n(numbers.begin() + a, spins, kept.size());
    selection_(a / spins, kept.size()) = 1;
    kept.orbitals.push_back(drawn.orbitals[a]);
  }
  std::vector<int> kinds(kept.size());
  std::iota(kinds.begin(), kinds.end(), 0);
  homing_.emplace(kept, Eigen::Matrix3d::Identity(), kinds);

  Wave hoppings{.parts = {model_.hoppings}};
  if (spins == 2) hoppings = SpinMean(hoppings);
  stripped_ = {.lattice = homing_->lattice(), .hoppings = Stripped(hoppings).parts[0]};
  for (VertexEntry entry : model_.vertex) {
    // With spin, V is the part of Gamma between an electron with spin up and one with spin down.
    bool is_kept = true;
    const Site first = entry.sites[0];
    for (int leg = 0; leg < 4; ++leg) {
      const auto [orbital, cell] = entry.sites[leg];
      is_kept &= numbers[orbital] >= 0 && orbital % spins == leg % spins &&
                 drawn.Length({first.orbital, orbital, cell - first.cell}) < kLengthTolerance;
      entry.sites[leg] = {numbers[orbital], {}};
    }
    if (is_kept) stripped_.vertex.push_back(entry);
  }
  atoms_ = AtomsOf(stripped_);
  centre_ = CentreOfBands(stripped_, kTolerances.back() * bands_.width);
  stripped_ = CentredAt(centre_, std::move(stripped_));
}

int Namer::cells() const {
  return static_cast<int>(std::lround(1 / std::abs(skeleton_.cell.determinant())));
}

Wave Namer::Stripped(const Wave& wave) const {
  return homing_->Component(wave.InBasis(selection_)).Centred(centre_);
}

Namer Namer::WithAllOrbitals() const {
  return {model_, mu_, bands_, Skeleton(model_, std::vector<bool>(model_.lattice.size(), true))};
}

const Primitive& Namer::PrimitiveAt(size_t level) {
  std::optional<Primitive>& primitive = primitives_.at(level);
  if (!primitive) primitive.emplace(stripped_, kTolerances.at(level) * bands_.width);
  return *primitive;
}

Namer::Dissection Namer::Dissect(const std::vector<Wave>& waves) {
  constexpr double kLeftOver = 2e-3;
  std::vector<Wave> parts;
  parts.reserve(waves.size());
  for (const Wave& wave : waves) parts.push_back(Stripped(wave));
  if (WeightOf(parts) < WeightOf(waves) / 2) return WithAllOrbitals().Dissect(waves);
  const Primitive& primitive = PrimitiveAt(kTolerances.size() - 1);
  parts = primitive.TakeAll(std::move(parts));
  const double whole = WeightOf(parts);
  std::erase_if(parts, [&](const Wave& wave) { return wave.Weight() < kLeftOver * whole; });
  const auto at_rest = std::ranges::find_if(
      parts, [&](const Wave& wave) { return wave.is_pair && primitive.PairsAtRest(wave.q); });
  const Primitive::Frame& frame = primitive.FrameAbout(
      at_rest == parts.end() ? Eigen::Vector3d::Zero() : Eigen::Vector3d(at_rest->q / 2));
  for (Wave& wave : parts) wave = wave.Centred(frame.centre);
  return {std::move(parts), primitive.model().lattice, frame.group};
}

Description Namer::Describe(const Wave& modes, Context context) {
  bool is_spin = context.is_spin;
  // The singlet or the charge, and the triplet or the spin.
  const SpinParts parts =
      model_.spin_orbit ? SpinParts::Of(modes) : SpinParts::Without(modes, is_spin);
  const Wave scalar = Stripped(parts.scalar);
  const Wave vector = Stripped(parts.vector);
  if (scalar.Weight() + vector.Weight() < modes.Weight() / 2)
    return WithAllOrbitals().Describe(modes, context);
  Description out{.spin_weights = parts.weights};
  if (modes.is_pair) {
    DescribePairs(modes, scalar, vector, context.has_close_mode, out);
  } else {
    // With spin-orbit coupling spins mix with currents of charge, and charges with currents of
    // spin. Such a mixture goes by its density.
    const auto density = [&](const Wave& part, const Wave& stripped) {
      if (part.Weight() < kAdmixture * modes.Weight()) return 0.0;
      const bool is_current = ParityUnderTimeReversal(stripped).value_or(1) < 0;
      return is_current ? kAdmixture * kAdmixture * part.Weight() : part.Weight();
    };
    if (model_.spin_orbit) is_spin = density(parts.vector, vector) > density(parts.scalar, scalar);
    DescribeDensity(is_spin ? vector : scalar, is_spin, out);
  }
  const bool has_vector = modes.is_pair ? parts.weights[0] < 1 - kAdmixture : is_spin;
  if (model_.spin_orbit && has_vector) {
    out.remarks.push_back(
        absl::StrCat(modes.is_pair ? "The triplet's d-vector points " : "The spins point ",
                     DirectionInWords(parts.directions), "."));
  }
  if (skeleton_.rank == 1 && out.name.label == "sdw") {
    out.remarks.emplace_back(
        "A doped chain may be a Luttinger liquid, in which this wave grows only like a power. "
        "The scale then marks no transition, and falls steeply as vstop rises.");
  }
  return out;
}

Namer::Shaped Namer::Analyse(const Wave& wave, Move move) {
  for (size_t level = 0; true; ++level) {
    const Primitive& primitive = PrimitiveAt(level);
    const Lattice& lattice = primitive.model().lattice;
    Wave taken = primitive.Take(wave);
    if (move == Move::kToPlace) taken = taken.At(PlaceOf(lattice, skeleton_, taken.q).q, lattice);
    const bool comes_to_rest = move == Move::kToRest && primitive.PairsAtRest(taken.q);
    const Primitive::Frame& frame = primitive.FrameAbout((comes_to_rest ? 0.5 : 0.0) * taken.q);
    taken = taken.Centred(frame.centre);
    Representation representation(lattice, frame.group, taken);
    if (representation.weight >= kPure || level + 1 == kTolerances.size()) {
      return {primitive, frame.centre, std::move(taken), std::move(representation)};
    }
  }
}

void Namer::DescribePairs(const Wave& modes, const Wave& singlet, const Wave& triplet,
                          bool has_close_mode, Description& out) {
  const double singlet_weight = out.spin_weights[0];
  const bool has_singlet = singlet_weight >= kAdmixture;
  const Shaped main = Analyse(has_singlet ? singlet : triplet, Move::kToRest);
  const Representation& representation = main.representation;
  PairTraits traits{.at_rest = IsWhole(main.wave.q),
                    .partners = has_close_mode ? representation.partners() : 1};
  (has_singlet ? traits.singlet : traits.triplet) = HarmonicOf(representation, has_singlet);
  if (has_singlet && singlet_weight <= 1 - kAdmixture) {
    traits.triplet =
        HarmonicOf(Analyse(triplet, Move::kToRest).representation, /*is_singlet=*/false);
    out.remarks.push_back(absl::StrFormat("The pairs mix %.0f%% singlet and %.0f%% triplet.",
                                          100 * singlet_weight, 100 - 100 * singlet_weight));
  }
  if (traits.at_rest && representation.IsTrivial()) {
    // Only a mixture needs the bands with their spin.
    const bool is_mixed = traits.singlet && traits.triplet;
    traits.sign = is_mixed ? SignOfGap(CentredAt(modes.q / 2, model_), mu_,
                                       modes.Centred(modes.q / 2).LargestPart())
                           : SignOfGap(CentredAt(main.centre, main.primitive.model()), mu_,
                                       main.wave.LargestPart());
    // Without a threefold or higher axis s and d have one symmetry, and nodes tell them apart.
    const auto is_high = [](const Eigen::Matrix3d& element) { return RotationOrder(element) > 2; };
    if (has_singlet && traits.sign == GapSign::kWithinSheets &&
        std::ranges::none_of(representation.group, is_high)) {
      traits.singlet = Harmonic{.l = 2};
    }
  }
  out.name = NameOf(traits);
  SetRepresentation(representation, out);
}

Harmonic Namer::HarmonicOf(const Representation& representation, bool is_singlet) const {
  const int highest = skeleton_.rank > 1 ? 9 : 1;
  for (int start : {is_singlet ? 0 : 1, is_singlet ? 1 : 0}) {
    for (int l = start; l <= highest; l += 2) {
      if (representation.HasHarmonic(l)) return {l, HasNodesAlongLinks(representation)};
    }
  }
  return {is_singlet ? 0 : 1};
}

// Whether each of the shortest links lies in a mirror under which the wave is odd.
bool Namer::HasNodesAlongLinks(const Representation& representation) const {
  std::vector<Eigen::Vector3d> links;
  links.reserve(skeleton_.links.size());
  for (const Bond& link : skeleton_.links) links.push_back(skeleton_.lattice.Along(link));
  std::erase_if(links, [](const Eigen::Vector3d& link) { return link.norm() < kLengthTolerance; });
  if (links.empty() || representation.partners() > 1) return false;
  const auto length = [](const Eigen::Vector3d& link) { return link.norm(); };
  const double shortest = std::ranges::min(links, {}, length).norm();
  return std::ranges::all_of(links, [&](const Eigen::Vector3d& link) {
    bool is_node = link.norm() > shortest + kLengthTolerance;
    for (size_t i = 0; i < representation.group.size(); ++i) {
      is_node |= (representation.group[i] * link - link).norm() < kLengthTolerance &&
                 representation.characters[i] < 0;
    }
    return is_node;
  });
}

// 1 for a density or a bond's strength, and -1 for a current. Absent without time reversal.
std::optional<double> Namer::ParityUnderTimeReversal(const Wave& wave) {
  if (!std::exchange(has_sought_reversal_, true))
    reversal_ = FindTimeReversal(stripped_, /*tolerance=*/0.1);
  if (!reversal_) return std::nullopt;
  return wave.Overlap(wave.Moved(*reversal_).Adjoint()).real() / wave.Weight();
}

void Namer::DescribeDensity(const Wave& wave, bool is_spin, Description& out) {
  const double whole = wave.Weight();
  const double within_atoms = WithinAtoms(wave, atoms_).Weight();
  const double totals = AtomTotals(wave, atoms_).Weight();
  DensityTraits traits{.is_spin = is_spin};
  if (totals >= kOnAtoms * whole) {
    traits.carrier = Carrier::kAtoms;
  } else if (ParityUnderTimeReversal(wave).value_or(1) < 0) {
    const double local = std::max(within_atoms, WeightWithoutHopping(stripped_, wave));
    traits.carrier = local >= kOnAtoms * whole ? Carrier::kCurrentsInAtoms : Carrier::kCurrents;
  } else {
    traits.carrier = within_atoms >= kOnAtoms * whole ? Carrier::kOrbitals : Carrier::kBonds;
  }
  const Shaped shaped = Analyse(wave, Move::kNone);
  SetRepresentation(shaped.representation, out);
  if (is_spin && traits.carrier == Carrier::kAtoms) {
    LookAtAtoms(wave, shaped.representation.partners(), traits);
  } else {
    const Lattice& lattice = shaped.primitive.model().lattice;
    const Placing placing = PlaceOf(lattice, skeleton_, shaped.wave.q);
    traits.place = placing.place;
    traits.is_commensurate = placing.is_commensurate;
    traits.has_one_orbital = lattice.size() == 1;
    traits.shape =
        ShapeOf(placing.q == shaped.wave.q ? shaped.representation
                                           : Analyse(wave, Move::kToPlace).representation);
    if (traits.carrier == Carrier::kAtoms) {
      traits.pattern = PatternOf(AtomTotals(wave, atoms_), stripped_.lattice);
    }
  }
  out.is_commensurate = traits.is_commensurate;
  out.name = NameOf(traits);
}

// In the skeleton's own smallest cell, so that Neel order stays so under any modulation of the
// bands.
void Namer::LookAtAtoms(const Wave& wave, int partners, DensityTraits& traits) const {
  const Lattice& lattice = stripped_.lattice;
  const Wave totals = AtomTotals(wave, atoms_);
  const Folding folding = FoldingOfAtoms(stripped_, atoms_, skeleton_.cell);
  const Wave main = folding.MainComponent(totals);
  const Placing placing = PlaceOf(folding.lattice(), skeleton_, main.q);
  traits.place = placing.place;
  traits.is_commensurate = placing.is_commensurate;
  if (IsWhole(wave.q)) {
    traits.pattern = PatternOf(totals, lattice);
  } else if (placing.place == Place::kCentre) {
    traits.pattern = PatternOf(main, folding.lattice());
  }
  if (IsWhole(wave.q) && traits.pattern == Pattern::kBalanced && partners == 1 &&
      Alternates(stripped_, bands_.width, WithinAtoms(wave, atoms_))) {
    traits.pattern = Pattern::kAlternating;
  }
}

}  // namespace frg::orders
