// The Runge-Kutta pair of Dormand and Prince, of order 5(4), with its quartic interpolant (Hairer,
// Norsett and Wanner, Solving Ordinary Differential Equations I, II.5 and II.6). Every stage is one
// fused SIMD pass over floats, and the interpolant's coefficients are available for storage.
#pragma once

#include <array>
#include <functional>

#include "absl/status/status.h"
#include "server/numerics/arrays.h"

namespace frg {

class DormandPrince {
 public:
  using Slope = std::function<void(double time, const float* state, float* slope)>;

  // Starts at time 0. Steps keep |local error| <= tolerance (1 + |y|) in every component.
  DormandPrince(Slope slope, Floats initial, double tolerance, double max_step);

  // Takes one accepted step. A trial that is not finite is never accepted.
  absl::Status Step();

  // The last step.
  double begin() const { return begin_; }
  double length() const { return length_; }
  const Floats& state() const { return end_state_; }

  // The leading out.size() components at begin() + theta length().
  void Interpolate(double theta, absl::Span<float> out) const;

  // Frame 1, 2 or 3 (see step_shape.h) of the last step, cut off at `theta`.
  void InnerFrame(int frame, double theta, absl::Span<float> out) const;

 private:
  static constexpr int kStages = 7;
  using StageWeights = std::array<double, kStages>;

  static StageWeights InterpolationWeights(double theta);
  // out = start * (state at begin()) + length() * sum of weights times stage slopes.
  void Mix(float start, const StageWeights& weights, absl::Span<float> out) const;
  double TryStep();

  Slope slope_;
  double tolerance_, max_step_;
  double begin_ = 0, length_ = 0, next_length_, last_error_ = 1;
  Floats begin_state_, end_state_, error_;
  std::array<Floats, kStages> stages_;
};

}  // namespace frg
