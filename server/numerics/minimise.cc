#include "server/numerics/minimise.h"

#include <cmath>

namespace frg {

Minimum Minimise(absl::FunctionRef<ValueAndGradient(const Eigen::VectorXd&)> function,
                 const Minimum& start, double first_step, Negligible negligible) {
  constexpr int kMostCalls = 400;
  constexpr double kSufficientGain = 1e-4;  // of what the slope promises
  Eigen::VectorXd x = start.at;
  ValueAndGradient here = function(x);
  Eigen::MatrixXd inverse_hessian = Eigen::MatrixXd::Identity(x.size(), x.size());
  inverse_hessian *= first_step / here.gradient.norm();
  bool has_curvature = start.inverse_hessian.size() > 0;
  if (has_curvature) inverse_hessian = start.inverse_hessian;
  double share = 1;  // of the full step
  for (int calls = 1; calls < kMostCalls; ++calls) {
    const Eigen::VectorXd step = -share * inverse_hessian.lazyProduct(here.gradient);
    const double promised = -step.dot(here.gradient);
    const bool is_trusted = has_curvature || share < 1;
    const double least = negligible.relative * std::abs(here.value) + negligible.absolute;
    if (!(promised > (is_trusted ? least : 0))) break;
    ValueAndGradient there = function(x + step);
    if (!(there.value <= here.value - kSufficientGain * promised)) {
      share /= 3;
      continue;
    }
    const Eigen::VectorXd change = there.gradient - here.gradient;
    if (const double curvature = step.dot(change); curvature > 0) {
      if (!std::exchange(has_curvature, true)) {
        inverse_hessian.setIdentity() *= curvature / change.squaredNorm();
      }
      const Eigen::VectorXd image = inverse_hessian.lazyProduct(change) / curvature;
      const Eigen::VectorXd along = (1 + change.dot(image)) / curvature * step - image;
      inverse_hessian += along.lazyProduct(step.transpose()) - step.lazyProduct(image.transpose());
    } else {
      inverse_hessian *= 2;  // the function is concave here, so longer steps gain more
    }
    x += step;
    here = std::move(there);
    share = 1;
  }
  return {x, here.value, has_curvature ? inverse_hessian : Eigen::MatrixXd()};
}

}  // namespace frg
