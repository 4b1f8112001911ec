#include "client/plot/frames.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

namespace frg::plot {

std::string Zone(Figure& figure, const std::string& symbol, Rows corners, bool horizontal) {
  double reach = 0;
  for (const std::vector<double>& k : corners) {
    reach = std::max({reach, std::abs(k[0]), std::abs(k[1])});
  }
  figure.Labels(Quoted(symbol + (horizontal ? "_x" : "_{x′}")),
                Quoted(symbol + (horizontal ? "_y" : "_{y′}")));
  for (const char* axis : {"x", "y"}) figure.Range(axis, -1.1 * reach, 1.1 * reach);
  corners.push_back(corners.front());
  return figure.Data("zone", "x, y", corners) + " with lines lc rgb '#999999' notitle";
}

std::string Zone(Figure& figure, const pb::Bands& bands) {
  Rows corners;
  for (const pb::Vector& corner : bands.zone())
    corners.push_back(InPlane(corner.components(), corner.components_size()));
  return Zone(figure, "k", corners);
}

PathCorners CornersOf(const pb::Bands& bands) {
  PathCorners corners;
  for (const auto& point : bands.points()) {
    if (point.has_label()) corners.emplace_back(point.label(), point.distance());
  }
  return corners;
}

void PathAxis(Figure& figure, const PathCorners& corners) {
  const auto tic = [&](std::string* out, const auto& corner) {
    const auto& [label, distance] = corner;
    absl::StrAppend(
        out, Quoted(figure.text() ? label : absl::StrReplaceAll(label, {{"G", "Γ"}, {"'", "′"}})),
        " ", distance);
  };
  figure.Range("x", 0, corners.back().second);
  figure.Add("set xtics (", absl::StrJoin(corners, ", ", tic), "); set grid xtics");
}

}  // namespace frg::plot
