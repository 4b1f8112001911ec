// Within one step, for theta in [0, 1], a flow is a quartic: the sum of five frames times
//
//   1 - theta,   b,   b u,   b (u^2 - 1/5),   theta,       u = 2 theta - 1,  b = 1 - u^2.
//
// The outer frames are the values at the step's ends, shared with its neighbours. The inner ones
// vanish there and shrink quickly with their degree, so they take few bits to store.
#pragma once

#include <array>

namespace frg {

inline constexpr int kFramesPerStep = 4;

constexpr std::array<double, kFramesPerStep + 1> StepShape(double theta) {
  const double u = 2 * theta - 1;
  const double bubble = 1 - u * u;
  return {1 - theta, bubble, bubble * u, bubble * (u * u - 0.2), theta};
}

// The largest size of each of those functions.
inline constexpr std::array<double, kFramesPerStep + 1> kStepShapeBounds = {1, 1, 0.39, 0.2, 1};

}  // namespace frg
