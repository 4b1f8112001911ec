#include "server/solver/unity/results/transition.h"

#include <cmath>
#include <set>

#include "server/numerics/find_root.h"
#include "server/solver/unity/results/projection.h"

namespace frg::unity {
namespace {

// The highest zero of `excess`, which is a function of ln T and negative at high temperatures.
template <typename Excess>
std::optional<double> FirstZero(double start, double lowest, const Excess& excess) {
  constexpr double kStep = 0.35;
  double high = start;
  double at_high = excess(high);
  while (at_high >= 0) at_high = excess(high += kStep);
  for (double last_gain = 0; high > lowest;) {
    const double low = std::max(high - kStep, lowest);
    const double at_low = excess(low);
    if (at_low >= 0) return FindRoot(low, high, 1e-5, [&](double x) { return -excess(x); });
    // Low temperatures are dear. Gains that shrink steadily add up to a geometric series.
    const double gain = at_low - at_high;
    const bool saturates = gain < last_gain && at_low + 2 * gain * gain / (last_gain - gain) < 0;
    if (saturates || (gain <= 0 && low < start - 2 * kStep)) break;
    last_gain = gain;
    high = low;
    at_high = at_low;
  }
  return std::nullopt;
}

std::vector<orders::Wave> ArmsOf(const Layout& layout, const Multiplet& multiplet) {
  const Pair pair = layout.channels()[multiplet.channel].pair;
  std::vector<orders::Wave> arms;
  std::set<Cell> seen;
  for (const int mover : layout.movers()) {
    const BondOperation& operation = layout.operations()[mover];
    const Cell point = layout.Moved(operation, layout.stars()[multiplet.star].point);
    if (!seen.insert(point).second) continue;
    const Eigen::Vector3d q = layout.mesh().Fraction(point);
    arms.push_back(WaveOf(layout, pair, q, operation.Apply(pair, q, multiplet.eigenvectors)));
  }
  return arms;
}

}  // namespace

std::optional<orders::SoftMultiplet> Soften(const Parameters& parameters, const Layout& layout,
                                            const LoopTable& loops, const Order& order, double stop,
                                            double lowest) {
  const double unit = parameters.start_scale() / kInternalUnit;
  Projection projection(layout, order);
  const auto bubble = [&](const PoleExpansion& regulator, double scale) {
    return projection.OfLoops(loops.Terms(regulator.Above(scale / unit)))[0] / unit;
  };
  const double stiffness =
      bubble(SummedLoops(parameters.regulator, parameters.accuracy), stop) - 1 / order.eigenvalue;
  const PoleExpansion thermal = SummedLoops(Regulator::kTemperature, parameters.accuracy);
  const std::optional<double> found = FirstZero(std::log(stop), std::log(lowest), [&](double x) {
    return bubble(thermal, std::exp(x)) - stiffness;
  });
  if (!found) return std::nullopt;
  return orders::SoftMultiplet{.label = order.name.label,
                               .title = order.name.title,
                               .has_spin = order.spin_weights[0] < 0.5,
                               .stiffness = stiffness,
                               .transition_temperature = std::exp(*found),
                               .arms = ArmsOf(layout, order)};
}

}  // namespace frg::unity
