#include "server/surrogate/endings.h"

namespace frg {
namespace {

// l over the sweep's range, from -2 to 2.
double StopUnit(const pb::Model& model) { return (model.max_time() - model.start_time()) / 4; }

}  // namespace

Tensor EncodeEndings(const pb::Model& model, const ReducedExamples& examples) {
  const int orders = model.orders_size();
  Eigen::MatrixXd encoded(2 + 2 * orders, examples.examples.size());
  for (Eigen::Index i = 0; i < encoded.cols(); ++i) {
    const Ending& ending = examples.examples[i].ending;
    // A margin keeps a flow that does not diverge clear of the border.
    encoded(0, i) =
        (ending.stop - model.start_time()) / StopUnit(model) - (ending.diverged ? 2 : 1.98);
    encoded(1, i) = std::log(examples.peaks[i]);
    encoded.col(i).segment(2, orders) = ending.growth.array().asinh();
    encoded.col(i).tail(orders) = ending.susceptibility.array().asinh();
  }
  return ToTensor(encoded);
}

Ending DecodeEnding(const pb::Model& model, const Point& point, const Eigen::VectorXf& encoded) {
  if (!encoded.allFinite()) {
    throw StatusError(absl::InternalError("the model's output is not finite"));
  }
  const int orders = model.orders_size();
  const double stop = model.start_time() + std::max(encoded[0] + 2.0, 1e-3) * StopUnit(model);
  return {std::min(stop, point.max_time), stop < point.max_time,
          encoded.segment(2, orders).cast<double>().array().sinh(),
          encoded.tail(orders).cast<double>().array().sinh()};
}

Tensor EndingResiduals(const Tensor& predicted, const Tensor& target, const Tensor& diverged) {
  const Tensor residuals = target - predicted;
  const Tensor stop = residuals.slice(1, 0, 1);
  return torch::cat({torch::lerp(stop.relu(), stop, diverged), residuals.slice(1, 1)}, 1);
}

Tensor InputsOf(const std::vector<Point>& points) {
  Eigen::MatrixXd inputs(points.front().inputs.size(), points.size());
  for (Eigen::Index i = 0; i < inputs.cols(); ++i) inputs.col(i) = points[i].inputs;
  return ToTensor(inputs);
}

Tensor InputsOf(const std::vector<Example>& examples) {
  std::vector<Point> points;
  points.reserve(examples.size());
  for (const Example& example : examples) points.push_back(example.point);
  return InputsOf(points);
}

Tensor DivergedOf(const std::vector<Example>& examples) {
  Eigen::RowVectorXd diverged(examples.size());
  for (Eigen::Index i = 0; i < diverged.size(); ++i) {
    diverged[i] = examples[i].ending.diverged ? 1 : 0;
  }
  return ToTensor(diverged);
}

}  // namespace frg
