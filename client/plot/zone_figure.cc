#include "client/plot/zone_figure.h"

#include <algorithm>
#include <cmath>

#include "client/plot/frames.h"
#include "client/plot/style.h"
#include "client/plot/zone_map.h"

namespace frg::plot {
namespace {

constexpr double kNegligible = 1e-9;

void DrawAlongChain(Figure& figure, const std::string& title, const Reply& order,
                    const ZoneMaps& maps) {
  figure.Arrange({.panels = static_cast<int>(maps.panels.size()), .width = 2.5, .gap = 1.1});
  for (const auto& [name, label, unit] : maps.panels) {
    Rows rows = order.RowsOf(maps.axes + "q_cartesian", 1);
    for (size_t i = 0; i < rows.size(); ++i) rows[i].push_back(order.small.at(name)[i]);
    // The zone's two ends are one point of an even mesh.
    const auto end = std::ranges::max(rows, {}, [](const auto& row) { return std::abs(row[0]); });
    if (rows.size() % 2 == 0) rows.push_back({-end[0], end[1]});
    std::ranges::sort(rows);
    figure.Labels(Quoted(maps.symbol), Marked(label, unit));
    figure.Range("x", rows.front()[0], rows.back()[0]);
    figure.Panel(title, {figure.Data("values", "q, value", rows) + " with linespoints" + Pen(1) +
                         "lw 1.3 ps 0.4 notitle"});
  }
}

}  // namespace

void DrawOverZone(Figure& figure, const Subject& subject, const Reply& order,
                  const ZoneMaps& maps) {
  const std::string title = subject.Title(maps.heading);
  const auto& mesh = subject.flow.parameters().mesh();
  const int dimension = mesh.size();
  if (dimension == 1) return DrawAlongChain(figure, title, order, maps);
  const Rows q = order.RowsOf(maps.axes + "q", dimension);
  const ZonePlane zone(order.RowsOf(maps.axes + "lattice", dimension), {mesh[0], mesh[1]});
  const size_t planes = dimension == 3 ? mesh[2] : 1;  // the last direction varies fastest
  figure.Arrange({.panels = static_cast<int>(maps.panels.size()),
                  .width = 2.5,
                  .height = 2.5,
                  .gap = 1.9,
                  .right = kColourBarRoom});
  for (const auto& [name, label, unit] : maps.panels) {
    const std::vector<double>& values = order.small.at(name);
    const auto height = [&](double value) { return maps.sign_of_peaks * value; };
    const size_t plane = (std::ranges::max_element(values, {}, height) - values.begin()) % planes;
    std::vector<Area> areas;
    for (size_t i = plane; i < q.size(); i += planes) {
      for (Rows& cell : zone.CellsOf(q[i])) areas.push_back({std::move(cell), values[i]});
    }
    const auto [low, high] = std::ranges::minmax(areas, {}, &Area::value);
    ColourScale scale{ColourScale::kSequential, label, low.value, high.value + kNegligible, unit};
    if (dimension == 3)
      absl::StrAppend(&scale.plain, ", ", maps.symbol, "₃ = ", Pretty(1.0 * plane / planes));
    const std::string outline = Zone(figure, maps.symbol, zone.Outline(), zone.is_horizontal());
    const std::string map = Filled(figure, scale, areas);
    figure.Panel(title, figure.text() ? std::vector{outline, map} : std::vector{map, outline});
  }
}

}  // namespace frg::plot
