#include "server/surrogate/interpolation.h"

namespace frg {
namespace {

// With a last column of ones.
Tensor Kernel(const Tensor& at, const Tensor& points, double width) {
  Tensor kernel = Distances(at, points);
  if (width > 0) kernel.square_().add_(width * width).sqrt_();
  return torch::constant_pad_nd(kernel.neg_(), {0, 1}, 1);
}

}  // namespace

Tensor Distances(const Tensor& a, const Tensor& b) {
  const Tensor x = a.to(torch::kDouble);
  const Tensor y = b.to(torch::kDouble);
  return torch::addmm(y.square().sum(1), x, y.t(), 1, -2)
      .add_(x.square().sum(1, /*keepdim=*/true))
      .clamp_min_(0)
      .sqrt_();
}

std::pair<Interpolant, Tensor> Interpolant::Fit(const Tensor& points, const Tensor& values,
                                                double width, int64_t scored) {
  const int64_t count = points.size(0);
  Tensor system = torch::constant_pad_nd(Kernel(points, points, width), {0, 0, 0, 1}, 1);
  system.diagonal().add_(width > 0 ? 1e-9 : 1e-5);  // for points that nearly coincide
  system[count][count] = 0;
  const Tensor inverse = torch::inverse(system).slice(1, 0, count);
  const Tensor weights = inverse.mm(values.to(torch::kDouble));
  const Tensor left_out =
      weights.slice(0, 0, count).slice(1, 0, scored).square().sum(1) / inverse.diagonal().square();
  return {{points, weights, width}, left_out};
}

Tensor Interpolant::At(const Tensor& at, int64_t first, int64_t end) const {
  return Kernel(at, points, width)
      .to(weights.dtype())
      .mm(weights.slice(1, first, end))
      .to(torch::kFloat);
}

}  // namespace frg
