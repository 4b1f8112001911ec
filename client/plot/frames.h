// The axes that several figures of systems share.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "client/plot/figure.h"
#include "common/messages.h"

namespace frg::plot {

// x and y of a vector with `dimension` components that starts at `first`.
template <typename Vector>
std::vector<double> InPlane(const Vector& vector, int dimension, int first = 0) {
  return {vector[first], dimension > 1 ? vector[first + 1] : 0};
}

// Frames a square around the zone, and returns its outline.
std::string Zone(Figure& figure, const std::string& symbol, Rows corners, bool horizontal = true);
std::string Zone(Figure& figure, const pb::Bands& bands);

// The corners of a path through the zone, each with its label and its distance from the start.
using PathCorners = std::vector<std::pair<std::string, double>>;
PathCorners CornersOf(const pb::Bands& bands);
void PathAxis(Figure& figure, const PathCorners& corners);

}  // namespace frg::plot
