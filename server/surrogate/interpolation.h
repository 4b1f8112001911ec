// Interpolation between scattered points:  f(x) = constant + sum_j weight_j phi(|x - x_j|),  with
// phi(r) = -sqrt(r^2 + width^2). At width 0 that is piecewise linear along a line.
#pragma once

#include "server/surrogate/tensors.h"

namespace frg {

// (count of a, count of b), in double.
Tensor Distances(const Tensor& a, const Tensor& b);

// Points and values have one row per point.
struct Interpolant {
  // Also gives, for each point, the squared error there of the fit to all others (Rippa 1999),
  // summed over the first `scored` values.
  static std::pair<Interpolant, Tensor> Fit(const Tensor& points, const Tensor& values,
                                            double width, int64_t scored);

  // The values from `first` to `end`.
  Tensor At(const Tensor& at, int64_t first, int64_t end) const;

  Tensor points;
  Tensor weights;  // the last row is the constant
  double width = 0;
};

}  // namespace frg
