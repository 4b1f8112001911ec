#include "server/ordered/pattern.h"

#include <Eigen/Eigenvalues>
#include <map>

#include "absl/strings/str_join.h"
#include "common/eigensolver.h"
#include "server/orders/spin.h"
#include "server/system/zone.h"

namespace frg::ordered {
namespace {

// A part of a state counts if it has this share of the weight.
constexpr double kPresent = 0.01;

// The number of directions that the spins, or a triplet's d vector, span.
int SpinDirections(const orders::SpinParts& parts) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(
      Eigen::MatrixXcd(parts.directions.cast<Complex>()), Eigen::EigenvaluesOnly);
  return static_cast<int>(
      (Converged(solver).eigenvalues().array() > kPresent * parts.directions.trace()).count());
}

std::string NameOfPairs(const Model& model, const orders::SoftModes& modes,
                        const orders::SoftMultiplet& multiplet, const orders::Wave& state,
                        const std::vector<int>& arms) {
  if (arms.size() > 1) {
    const bool opposite = IsWhole(multiplet.arms[arms[0]].q + multiplet.arms[arms[1]].q);
    return arms.size() == 2 && opposite ? "larkin_ovchinnikov" : "multi_q";
  }
  if (multiplet.arms.size() > 1) return "fulde_ferrell";
  const orders::SpinParts parts = orders::SpinParts::Of(state);
  const bool has_free_spin = multiplet.has_spin && !model.spin_orbit;
  const int directions = has_free_spin ? SpinDirections(parts) : 1;
  const bool is_degenerate = multiplet.arms[0].parts.size() > 1;
  if (!is_degenerate) return directions > 1 ? "nonunitary" : "single";
  if (!modes.time_reversal || !multiplet.arms[0].q.isZero()) return "combination";
  const orders::Wave& wave = model.spin_orbit ? state : has_free_spin ? parts.vector : parts.scalar;
  const double kept = std::abs(wave.Overlap(wave.Moved(*modes.time_reversal))) / wave.Weight();
  if (kept < 1 - kPresent) return "chiral";
  return directions > 1 ? "helical" : "nematic";
}

std::string NameOfDensity(const orders::SoftMultiplet& multiplet, const orders::Wave& state,
                          int arms, int possible_arms) {
  const int directions = multiplet.has_spin ? SpinDirections(orders::SpinParts::Of(state)) : 0;
  if (directions == 3) return "noncoplanar";
  if (directions == 2)
    return arms == 1 && !IsWhole(2 * multiplet.arms[0].q) ? "spiral" : "coplanar";
  if (arms == 1 && possible_arms > 1) return "stripe";
  if (directions == 1) return "collinear";
  if (arms > 1) return "multi_q";
  return multiplet.arms[0].parts.size() > 1 ? "combination" : "single";
}

}  // namespace

Pattern PatternOf(const Model& model, const orders::SoftModes& modes, const MeanField& field,
                  const Eigen::VectorXd& phi) {
  std::map<int, std::map<int, double>> shares;  // by multiplet and arm
  for (int i = 0; i < field.count(); ++i) {
    shares[field.fields[i].multiplet][field.fields[i].arm] += phi[i] * phi[i] / phi.squaredNorm();
  }
  std::vector<std::string> labels;
  std::vector<int> arms;
  int present = 0;
  for (const auto& [multiplet, by_arm] : shares) {
    const size_t before = arms.size();
    for (const auto& [arm, share] : by_arm) {
      if (share > kPresent / static_cast<double>(by_arm.size())) arms.push_back(arm);
    }
    if (arms.size() == before) continue;
    present = multiplet;
    labels.push_back(modes.multiplets[multiplet].label);
  }
  if (labels.size() > 1) return {"mixed", absl::StrJoin(labels, "+")};

  const orders::SoftMultiplet& multiplet = modes.multiplets[present];
  orders::Wave state{.is_pair = multiplet.arms[0].is_pair, .parts = {orders::Amplitudes()}};
  for (int i = 0; i < field.count(); ++i) {
    if (field.fields[i].multiplet != present) continue;
    for (const auto& [cell, matrix] : field.fields[i].wave.parts[0]) {
      orders::AddTo(state.parts[0], cell, phi[i] * matrix);
    }
  }
  return {state.is_pair ? NameOfPairs(model, modes, multiplet, state, arms)
                        : NameOfDensity(multiplet, state, static_cast<int>(arms.size()),
                                        static_cast<int>(shares[present].size())),
          multiplet.label};
}

}  // namespace frg::ordered
