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

// A local minimum, by BFGS with backtracking. Unless `start` has a Hessian, as the minimum of a
// similar function does, the first step is `first_step` long. It ends once a step promises to gain
// less than `tolerance` times the value's size.
Minimum Minimise(absl::FunctionRef<ValueAndGradient(const Eigen::VectorXd&)> function,
                 const Minimum& start, double first_step, double tolerance);

}  // namespace frg
