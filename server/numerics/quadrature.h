// One-dimensional quadrature rules.
#pragma once

#include <vector>

namespace frg {

struct Abscissa {
  double x;
  double weight;
};

// The Gauss-Legendre rule on [0, 1].
const std::vector<Abscissa>& GaussLegendre(int count);

// Nodes that crowd towards `centre`. They are Gauss points in t, where
//   x - centre = far asinh((near / far) sinh t),
// so their spacing is `step` times: `near` at the centre, |x - centre| further out, at most `far`.
struct GradedRule {
  double centre;
  double near;
  double far;
  double step;
  int min_count;

  // Appends the nodes for the interval [from, to].
  void Cover(double from, double to, std::vector<Abscissa>& nodes) const;
};

}  // namespace frg
