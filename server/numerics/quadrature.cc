#include "server/numerics/quadrature.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <utility>

namespace frg {

const std::vector<Abscissa>& GaussLegendre(int count) {
  thread_local std::map<int, std::vector<Abscissa>> rules;
  std::vector<Abscissa>& rule = rules[count];
  for (int i = static_cast<int>(rule.size()); i < count; ++i) {
    // Newton's method on the Legendre polynomial, which its recurrence evaluates.
    double x = -std::cos(std::numbers::pi * (i + 0.75) / (count + 0.5));
    double slope = 1;
    for (double change = 1; std::abs(change) > 1e-14; x -= change) {
      double previous = 1;
      double value = x;
      for (int k = 2; k <= count; ++k) {
        previous = std::exchange(value, ((2 * k - 1) * x * value - (k - 1) * previous) / k);
      }
      slope = count * (x * value - previous) / (x * x - 1);
      change = value / slope;
    }
    rule.push_back({(1 + x) / 2, 1 / ((1 - x * x) * slope * slope)});
  }
  return rule;
}

void GradedRule::Cover(double from, double to, std::vector<Abscissa>& nodes) const {
  const double ratio = std::min(1.0, near / far);
  const auto inverse = [&](double x) { return std::asinh(std::sinh((x - centre) / far) / ratio); };
  const double start = inverse(from);
  const double length = inverse(to) - start;
  const int count = std::max(min_count, static_cast<int>(std::ceil(length / step)));
  for (const auto [x, weight] : GaussLegendre(count)) {
    const double exp = std::exp(start + length * x);
    const double y = ratio * (exp - 1 / exp) / 2;
    const double root = std::sqrt(1 + y * y);
    nodes.push_back({centre + far * std::copysign(std::log(std::abs(y) + root), y),
                     weight * length * far * ratio * (exp + 1 / exp) / (2 * root)});
  }
}

}  // namespace frg
