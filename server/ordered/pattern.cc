#include "server/ordered/pattern.h"

#include <Eigen/Eigenvalues>

#include "common/eigensolver.h"
#include "server/orders/spin.h"

namespace frg::ordered {
namespace {

using orders::Wave;

// A direction of spin counts if it has this share of the weight.
constexpr double kPresent = 0.01;

orders::Namer NamerFor(const Model& model, double mu) {
  const FermiBands bands = FermiBands::Of(model, BandEdges(model), mu);
  return {model, mu, bands, Skeleton(model, ActiveOrbitals(model, bands))};
}

// The number of directions that the spins, or a triplet's d vector, span.
int Directions(const Eigen::Matrix3cd& overlaps) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(
      Eigen::MatrixXcd(overlaps.real().cast<Complex>()), Eigen::EigenvaluesOnly);
  return static_cast<int>(
      (Converged(solver).eigenvalues().array() > kPresent * overlaps.trace().real()).count());
}

// What a state has, and what it could have had.
struct Traits {
  int waves;           // q and -q count as two, unless they coincide
  bool is_one_line;    // it has no more than some q and -q
  int star;            // the waves that symmetry makes equivalent
  bool is_degenerate;  // each of those has several modes
  Eigen::Matrix3cd spins;
};

Traits TraitsOf(const SymmetricState& state, const orders::SoftMultiplet& multiplet) {
  const Eigen::Vector3d q = std::ranges::max(state.waves, {}, &Wave::Weight).q;
  const auto keeps_q = [&](const Operation& each) {
    return IsWhole(each.OnWaveVectors().cast<double>() * q - q);
  };
  const size_t modes = multiplet.arms.size() * multiplet.arms[0].parts.size();
  // Spin-orbit coupling may leave less symmetry than the primitive cell shows.
  const size_t star =
      std::min(modes, state.group.size() / std::ranges::count_if(state.group, keeps_q));
  const auto is_on_line = [&](const Wave& wave) {
    return IsWhole(wave.q - q) || IsWhole(wave.q + q);
  };
  return {static_cast<int>(state.waves.size()), std::ranges::all_of(state.waves, is_on_line),
          static_cast<int>(star), modes > star, SpinOverlaps(state.waves)};
}

std::string NameOfPairs(const SymmetricState& state, const Traits& traits, bool has_free_spin,
                        std::optional<bool> keeps_time_reversal) {
  if (traits.waves > 1) return traits.is_one_line ? "larkin_ovchinnikov" : "multi_q";
  if (!IsWhole(state.waves[0].q)) return IsWhole(2 * state.waves[0].q) ? "stripe" : "fulde_ferrell";
  if (has_free_spin && traits.spins.imag().norm() > 0.1 * traits.spins.norm()) return "nonunitary";
  if (!traits.is_degenerate) return "single";
  if (!keeps_time_reversal) return "combination";
  if (!*keeps_time_reversal) return "chiral";
  return has_free_spin && Directions(traits.spins) > 1 ? "helical" : "nematic";
}

std::string NameOfDensity(const Traits& traits, bool has_spin) {
  const int directions = has_spin ? Directions(traits.spins) : 0;
  if (directions == 3) return "noncoplanar";
  if (directions == 2) return traits.is_one_line && traits.waves == 2 ? "spiral" : "coplanar";
  if (traits.is_one_line && traits.star > traits.waves) return "stripe";
  if (directions == 1) return "collinear";
  if (!traits.is_one_line) return "multi_q";
  return traits.is_degenerate ? "combination" : "single";
}

}  // namespace

Patterns::Patterns(const Model& model, double mu) : model_(model), namer_(NamerFor(model, mu)) {
  if (model.spin_orbit) with_spin_ = FindSymmetry(model);
}

std::string Patterns::NameOf(const Operator& state, const orders::SoftMultiplet& multiplet) {
  const SymmetricState primitive = InPrimitiveCell(state);
  const Traits traits = TraitsOf(primitive, multiplet);
  if (!state[0].is_pair) return NameOfDensity(traits, multiplet.has_spin);
  return NameOfPairs(primitive, traits, multiplet.has_spin && !model_.spin_orbit,
                     WithTurningSpins(state).KeepsTimeReversal());
}

SymmetricState Patterns::InPrimitiveCell(const Operator& state) {
  std::vector<Wave> waves;
  waves.reserve(state.size());
  for (const Wave& wave : state) waves.push_back(orders::SpinParts::Of(wave).Four());
  orders::Namer::Dissection dissection = namer_.Dissect(waves);
  return {std::move(dissection.waves), std::move(dissection.lattice), std::move(dissection.group)};
}

SymmetricState Patterns::WithTurningSpins(const Operator& state) {
  return model_.spin_orbit ? SymmetricState{state, model_.lattice, with_spin_}
                           : InPrimitiveCell(state);
}

}  // namespace frg::ordered
