// Steps along a line of the zone that are short where the levels need it.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "server/ordered/mean_field.h"

namespace frg::ordered {

// The bound on a level's change over a `step` in k. The fields vary along k too.
double LargestChange(const MeanField& field, double amplitude, const Eigen::Vector3d& step);

// A straight piece of the zone.
struct Line {
  std::vector<Eigen::Vector3d> At(const std::vector<double>& shares) const;

  Eigen::Vector3d start, step;
};

// Shares of the line, from 0 to 1. Over the whole line a level may change by `change`, and between
// two of them by no more than the `room` at each, which is a function of the levels there.
std::vector<double> StepsAlong(const Line& line, const Hamiltonian& hamiltonian, double change,
                               absl::FunctionRef<double(const Eigen::VectorXd&)> room);

}  // namespace frg::ordered
