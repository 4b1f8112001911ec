#pragma once

#include <algorithm>
#include <cmath>

namespace frg {

// Every numerical setting, derived from the one accuracy that users choose. The constants are
// calibrated against converged flows; docs/accuracy.md has the measured errors.
struct Resolution {
  explicit Resolution(double accuracy)
      : refinement(std::max(0.55, std::pow(0.01 / accuracy, 0.45))),
        strip_states(1e-3 * std::pow(accuracy / 0.01, 0.55)),
        pole_spacing(0.4 * std::pow(accuracy / 0.01, 0.06)),
        step_tolerance(0.02 * accuracy) {}

  double refinement;      // quadrature nodes per direction, relative to the default accuracy
  double strip_states;    // density of states of a strip in which a ridge may stay unresolved
  double pole_spacing;    // of the loop table, in ln(frequency)
  double step_tolerance;  // local error of a Runge-Kutta step
};

}  // namespace frg
