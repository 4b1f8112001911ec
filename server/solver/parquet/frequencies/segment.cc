#include "server/solver/parquet/frequencies/segment.h"

#include <algorithm>

namespace frg::parquet {

Segment Segment::Outer(double scale, Fineness fineness, int first) {
  Segment segment(scale, INFINITY, fineness.order);
  segment.PlaceNodes(first, fineness.spacing);
  segment.FindWeights();
  return segment;
}

Segment Segment::Inner(double length, Fineness fineness) {
  Segment segment(0, length, fineness.order);
  if (length < 2) return segment;
  segment.PlaceNodes(1, fineness.spacing);
  std::vector<double>& nodes = segment.nodes_;
  for (int i = segment.size() - 1; i >= 0; --i) {
    if (2 * nodes[i] < length) nodes.push_back(length - nodes[i]);
  }
  segment.FindWeights();
  return segment;
}

double Segment::X(double d) const {
  return is_outer() ? -std::log(1 + scale_ / d) : std::log(d / (length_ - d));
}

double Segment::Slope(double d) const {
  return is_outer() ? scale_ / (d * (d + scale_)) : length_ / (d * (length_ - d));
}

void Segment::PlaceNodes(double first, double spacing) {
  for (double d = first; 2 * d <= length_;) {
    nodes_.push_back(d);
    const double x = X(d);
    const double remaining = std::ceil(-x / spacing - 0.5);
    if (remaining < 1) break;
    const double next = x - x / (remaining + 0.5);
    const double wanted = is_outer() ? scale_ / std::expm1(-next) : length_ / (1 + std::exp(-next));
    d += size() == 1 ? 2 : 2 * std::max(1.0, std::round((wanted - d) / 2));
  }
}

Stencil Segment::At(double x, bool to_infinity) const {
  const int known = size() + (to_infinity ? 1 : 0);
  x = std::max(x, xs_[0]);
  const int above =
      static_cast<int>(std::lower_bound(xs_.begin(), xs_.begin() + known, x - 1e-12) - xs_.begin());
  Stencil stencil;
  if (above < known && xs_[above] < x + 1e-12) {
    stencil.Add(above, 1);
    return stencil;
  }
  const int count = std::min(order_, known);
  const int first = std::clamp(above - count / 2, 0, known - count);
  for (int i = first; i < first + count; ++i) {
    double numerator = 1;
    double denominator = 1;
    for (int j = first; j < first + count; ++j) {
      if (j == i) continue;
      numerator *= x - xs_[j];
      denominator *= xs_[i] - xs_[j];
    }
    stencil.Add(i, numerator / denominator);
  }
  return stencil;
}

void Segment::FindWeights() {
  for (const double d : nodes_) xs_.push_back(X(d));
  if (is_outer()) xs_.push_back(0);
  weights_.assign(size(), 0);
  const auto add = [&](double x, double measure) {
    for (const auto [i, share] : At(x)) weights_[i] += share * measure / Slope(nodes_[i]);
  };

  // Frequencies near a pole count one by one.
  constexpr double kNear = 60;
  const double near = nodes_[0] - 1 + kNear;
  for (double d = nodes_[0]; d < near && 2 * d <= length_; d += 2) {
    add(X(d), Slope(d));
    if (!is_outer() && 2 * d < length_) add(-X(d), Slope(d));
  }
  if (2 * near >= length_) return;

  // The others are an integral, which Gauss's rule of three points gives exactly between nodes.
  double from = X(near);
  const double end = is_outer() ? 0 : -from;
  for (double to : xs_) {
    to = std::min(to, end);
    if (to <= from) continue;
    const double half = (to - from) / 2;
    add(from + half, half * 4 / 9);
    for (const double side : {-1, 1}) add(from + half * (1 + side * std::sqrt(0.6)), half * 5 / 18);
    from = to;
  }
}

}  // namespace frg::parquet
