// A quadrature over the zone that fits an integrand, by its own error estimate.
//
// It integrates along one direction after the other, each time by Lobatto rules on intervals that
// are halved where their error is largest. So a peak of width w along the Fermi surface costs
// points like a power of ln(1 / w), and not like 1 / w.
#pragma once

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/ordered/mean_field.h"

namespace frg::ordered {

struct ZoneRule {
  std::vector<Eigen::Vector3d> points;
  std::vector<double> weights;  // they add up to 1
  double integral = 0;
};

struct Direction {
  int axis;
  int intervals;  // to start with
  double length;  // a half if symmetry gives the rest, and else 1
};
// The innermost first.
using Zone = std::vector<Direction>;

// For a field's supercell. Along the innermost direction its levels change fastest.
Zone WholeZone(const MeanField& field);
// The part of it that suffices for the free energy, at any fields.
Zone ReducedZone(const MeanField& field);

// It is called on several threads.
using Integrand = absl::FunctionRef<Eigen::VectorXd(Points)>;

// `tolerance` is relative to the integral of the integrand's size. Nothing if finding the rule
// would take more than `most` values.
std::optional<ZoneRule> FitRule(const Zone& zone, Integrand integrand, double tolerance,
                                size_t most);

}  // namespace frg::ordered
