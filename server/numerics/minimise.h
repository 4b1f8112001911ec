#pragma once

#include <Eigen/Core>

#include "absl/functional/function_ref.h"

namespace frg {

struct ValueAndGradient {
  double value;
  Eigen::VectorXd gradient;
};

struct Minimum {
  Eigen::VectorXd at;
  double value;
  Eigen::MatrixXd inverse_hessian;  // an estimate; empty if there is none
};

// A gain that is not worth another step.
struct Negligible {
  double relative;  // to the value's size
  double absolute = 0;
};

// A local minimum, by BFGS with backtracking. Unless `start` has a Hessian, as the minimum of a
// similar function does, the first step is `first_step` long.
Minimum Minimise(absl::FunctionRef<ValueAndGradient(const Eigen::VectorXd&)> function,
                 const Minimum& start, double first_step, Negligible negligible);

}  // namespace frg
