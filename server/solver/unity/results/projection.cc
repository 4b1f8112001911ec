#include "server/solver/unity/results/projection.h"

#include <algorithm>

namespace frg::unity {

Projection::Projection(const Layout& layout, const Multiplet& mode, const std::vector<Cell>& steps)
    : stride_(layout.padded_stars()), in_couplings_(layout.first_entry(mode.channel) * stride_) {
  const Pair pair = layout.channels()[mode.channel].pair;
  in_loops_ = pair == kParticleParticle ? 0 : layout.entries(kParticleParticle) * stride_;
  for (const Cell step : steps) {
    const Cell point = layout.stars()[mode.star].point + step;
    const int star = step == Cell{} ? mode.star : layout.StarOf(point);
    Eigen::MatrixXcd vectors = mode.eigenvectors;
    for (int b = 0; b < vectors.rows(); ++b)
      vectors.row(b) *= PhaseFactor(layout.mesh().Fraction(step).dot(layout.midpoint(b)));
    const int mover = *std::ranges::find_if(layout.movers(), [&](int each) {
      return layout.Moved(layout.operations()[each], point) == layout.stars()[star].point;
    });
    vectors = layout.operations()[mover].Apply(pair, layout.stars()[star].q, vectors);
    weights_.emplace_back(star, layout.Weights(pair, star, vectors));
  }
}

Eigen::ArrayXd Projection::Of(const float* entries) const {
  Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(std::ssize(weights_));
  for (int i = 0; const auto& [star, weights] : weights_) {
    double sum = 0;
    for (int entry = 0; entry < weights.size(); ++entry)
      sum += weights[entry] * entries[entry * stride_ + star];
    sums[i++] = sum;
  }
  return sums;
}

Eigen::ArrayXd Projection::OfCouplings(absl::Span<const float> state) const {
  return Of(&state[in_couplings_]);
}

Eigen::ArrayXd Projection::OfLoops(const std::vector<Scaled>& terms) {
  Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(std::ssize(weights_));
  for (const auto [weight, pole] : terms) {
    Eigen::ArrayXd& own = by_pole_[pole];
    if (own.size() == 0) own = Of(pole + in_loops_);
    sums += weight * own;
  }
  return sums;
}

PoleExpansion SummedLoops(Regulator regulator, double accuracy) {
  const Resolution resolution(accuracy);
  // The lowest Matsubara frequency is pi T, so a flow has most of these poles already.
  constexpr PoleWindow kThermal = {-0.4, 3.6};
  return {regulator, resolution.pole_spacing,
          regulator == Regulator::kTemperature ? kThermal : resolution.Window(regulator)};
}

}  // namespace frg::unity
