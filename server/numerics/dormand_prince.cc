#include "server/numerics/dormand_prince.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>

#include "absl/container/inlined_vector.h"
#include "server/numerics/step_shape.h"

namespace frg {
namespace {

constexpr std::array<double, 7> kStageTimes = {0, 1. / 5, 3. / 10, 4. / 5, 8. / 9, 1, 1};
constexpr std::array<std::array<double, 7>, 7> kTableau = {{
    {},
    {1. / 5},
    {3. / 40, 9. / 40},
    {44. / 45, -56. / 15, 32. / 9},
    {19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729},
    {9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656},
    {35. / 384, 0, 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84},
}};
constexpr std::array<double, 7> kErrorWeights = {
    71. / 57600, 0, -71. / 16695, 71. / 1920, -17253. / 339200, 22. / 525, -1. / 40};
constexpr std::array<double, 7> kQuarticWeights = {
    -12715105075. / 11282082432,  0,
    87487479700. / 32700410799,   -10690763975. / 1880347072,
    701980252875. / 199316789632, -1453857185. / 822651844,
    69997945. / 29380423};

}  // namespace

DormandPrince::DormandPrince(Slope slope, Floats initial, double tolerance, double max_step)
    : slope_(std::move(slope)),
      tolerance_(tolerance),
      max_step_(max_step),
      next_length_(max_step / 2),
      begin_state_(initial.size()),
      end_state_(std::move(initial)),
      error_(end_state_.size()) {
  stages_.fill(error_);
  slope_(0, end_state_.data(), stages_.back().data());
}

absl::Status DormandPrince::Step() {
  constexpr double kMinStep = 1e-9;
  begin_ += length_;
  begin_state_.swap(end_state_);
  stages_.front().swap(stages_.back());
  const double previous_length = length_;
  while (next_length_ >= kMinStep) {
    length_ = next_length_;
    const double error = std::max(TryStep() / tolerance_, 1e-4);
    double factor = 0.9 * std::pow(error, -0.2);
    if (error <= 1 && previous_length > 0) {
      // Gustafsson's prediction: towards a divergence, each step must be shorter than the last.
      factor *= std::min(1.0, length_ / previous_length * std::pow(last_error_ / error, 0.2));
    }
    next_length_ = std::min(max_step_, length_ * std::clamp(factor, 0.2, 3.0));
    if (error <= 1) {
      last_error_ = error;
      return absl::OkStatus();
    }
  }
  return absl::InternalError("the flow is not finite, or too steep to follow");
}

double DormandPrince::TryStep() {
  for (int stage = 1; stage < kStages; ++stage) {
    Mix(1, kTableau[stage], absl::MakeSpan(end_state_));
    slope_(begin_ + kStageTimes[stage] * length_, end_state_.data(), stages_[stage].data());
  }
  Mix(0, kErrorWeights, absl::MakeSpan(error_));
  return MaxScaledError(error_, end_state_.data());
}

void DormandPrince::Mix(float start, const StageWeights& weights, absl::Span<float> out) const {
  absl::InlinedVector<Scaled, kStages + 1> terms;
  for (int stage = 0; stage < kStages; ++stage) {
    if (weights[stage] == 0) continue;
    terms.push_back({static_cast<float>(length_ * weights[stage]), stages_[stage].data()});
  }
  if (start != 0) terms.push_back({start, begin_state_.data()});
  Combine(terms, out);
}

DormandPrince::StageWeights DormandPrince::InterpolationWeights(double theta) {
  // The cubic Hermite interpolant, and a quartic term that keeps values and slopes at both ends.
  const double rest = 1 - theta;
  StageWeights weights{};
  for (int stage = 0; stage < kStages; ++stage) {
    weights[stage] =
        theta * theta *
        ((3 - 2 * theta) * kTableau.back()[stage] + rest * rest * kQuarticWeights[stage]);
  }
  weights.front() += theta * rest * rest;
  weights.back() -= theta * theta * rest;
  return weights;
}

void DormandPrince::Interpolate(double theta, absl::Span<float> out) const {
  Mix(1, InterpolationWeights(theta), out);
}

void DormandPrince::InnerFrame(int frame, double theta, absl::Span<float> out) const {
  constexpr int kPoints = kFramesPerStep + 1;
  Eigen::Matrix<double, kPoints, kPoints> shapes;
  Eigen::Matrix<double, kPoints, kStages> values;
  for (int i = 0; i < kPoints; ++i) {
    const double point = i / (kPoints - 1.0);
    shapes.row(i) = Eigen::RowVector<double, kPoints>(StepShape(point).data());
    values.row(i) = Eigen::RowVector<double, kStages>(InterpolationWeights(point * theta).data());
  }
  StageWeights weights{};
  Eigen::RowVector<double, kStages>::Map(weights.data()) = shapes.inverse().row(frame) * values;
  Mix(0, weights, out);
}

}  // namespace frg
