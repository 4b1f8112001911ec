#include <algorithm>

#include "client/plot/phase_figures.h"
#include "client/plot/phase_parts.h"
#include "client/plot/style.h"

namespace frg::plot {
namespace {

bool HasValue(const Phase& point) {
  return !point.unsure && !std::isnan(point.scale) && point.order != kNoOrder &&
         point.order != kUnresolved;
}

// A full grid is drawn as cells, anything else as symbols.
class PhaseMaps {
 public:
  PhaseMaps(Figure& figure, const Phases& phases)
      : figure_(figure),
        phases_(phases),
        xs_(Distinct(phases.points, &Phase::x)),
        ys_(Distinct(phases.points, &Phase::y)),
        cells_(!figure.text() && xs_.size() * ys_.size() == phases.points.size()) {}

  void Draw() {
    const bool orders = HasOrders();
    const bool values = std::ranges::any_of(phases_.points, HasValue);
    figure_.Arrange({.panels = orders && values ? 2 : 1,
                     .width = 2.9,
                     .gap = kKeyRoom + 0.7,
                     .right = values ? kColourBarRoom : kKeyRoom});
    std::vector<std::string> keyed;
    std::vector<std::string> without_scale;
    AddOrders(keyed, without_scale);
    if (orders || !values) {
      Frame();
      figure_.KeyBeside();
      figure_.Panel(PhaseTitle(phases_, "Leading order"), keyed);
    }
    if (values) DrawScales(std::move(without_scale));
  }

 private:
  bool HasOrders() const {
    return std::ranges::any_of(phases_.points, [](const Phase& point) {
      return !point.order.empty() && point.order != kUnresolved;
    });
  }

  // The curves of all areas for the key, and those of the areas that have no value.
  void AddOrders(std::vector<std::string>& curves, std::vector<std::string>& without_scale) {
    const bool any_unsure = std::ranges::any_of(phases_.points, &Phase::unsure);
    if (any_unsure && cells_) {
      // It lies behind the whole map, and shows wherever no cell is drawn.
      const auto [left, right] = Extent(xs_);
      const auto [bottom, top] = Extent(ys_);
      const std::string hatching =
          figure_.Data("behind", "left, right, bottom, top", {{left, right, bottom, top}}) +
          " using 1:3:1:2:3:4" + kUnsureStyle;
      curves.push_back(hatching + kUnsureTitle);
      without_scale.push_back(hatching + "notitle");
    } else if (any_unsure) {
      curves.push_back(BlankKey(phases_.points));
    }
    const std::map<std::string, int> pens = PensOf(phases_.points);
    for (const auto& [order, rows] : RowsByOrder()) {
      if (order.empty()) continue;
      const std::string curve =
          cells_
              ? absl::StrCat(
                    figure_.Data("order", "x, y, final scale, left, right, bottom, top", rows),
                    " using 1:2:4:5:6:7 with boxxyerror fill solid lw 0.5", Colour(pens.at(order)))
              : absl::StrCat(figure_.Data("order", "x, y, final scale", rows),
                             " using 1:2 with points", Pen(pens.at(order)), "ps 0.8 ");
      curves.push_back(curve + "title " + Verbatim(OrderLabel(order)));
      if ((order == kNoOrder || order == kUnresolved) && !figure_.text()) {
        without_scale.push_back(curve + "notitle");
      }
    }
  }

  void DrawScales(std::vector<std::string> curves) {
    // A model's many cells are even, and an image draws them much faster than boxes.
    const bool image = cells_ && phases_.of_model;
    Rows rows;
    std::vector<Phase> shown;
    for (const Phase& point : phases_.points) {
      if (image) rows.push_back({point.x, point.y, HasValue(point) ? point.scale : NAN});
      if (!HasValue(point)) continue;
      if (!image) rows.push_back(RowOf(point));
      shown.push_back({.scale = point.scale});
    }
    Frame();
    const Marks marks = cells_ ? Marks::kBoxes : Marks::kDots;
    curves.push_back(
        Shaded(figure_, ValuesOf(phases_, shown), std::move(rows), image ? Marks::kImage : marks));
    std::string title =
        PhaseTitle(phases_, phases_.observable.empty() ? "Critical scale"
                                                       : phases_.words.Label(phases_.observable));
    // There is no map of orders, whose key would explain these areas.
    if (!HasOrders() && shown.size() < phases_.points.size()) {
      title +=
          phases_.of_model ? "\nno value where the model is unsure" : "\nno value where unresolved";
    }
    figure_.Panel(title, curves);
  }

  std::map<std::string, Rows> RowsByOrder() const {
    std::map<std::string, Rows> by_order;
    const Phase* last = nullptr;
    for (const Phase& point : phases_.points) {
      if (!point.unsure) {
        Rows& rows = by_order[KindOf(point)];
        // A model's cells of one order in a column make one box.
        const bool goes_on = cells_ && phases_.of_model && last != nullptr && !last->unsure &&
                             last->x == point.x && last->order == point.order;
        if (goes_on) {
          rows.back().back() = CellAround(ys_, point.y).second;
        } else {
          rows.push_back(RowOf(point));
        }
      }
      last = &point;
    }
    return by_order;
  }

  std::vector<double> RowOf(const Phase& point) const {
    if (!cells_) return {point.x, point.y, point.scale};
    const auto [left, right] = CellAround(xs_, point.x);
    const auto [bottom, top] = CellAround(ys_, point.y);
    return {point.x, point.y, point.scale, left, right, bottom, top};
  }

  static std::pair<double, double> Extent(const std::set<double>& values) {
    return {CellAround(values, *values.begin()).first, CellAround(values, *values.rbegin()).second};
  }

  void Frame() {
    figure_.Labels(Verbatim(phases_.words.Axis(phases_.x)),
                   Verbatim(phases_.words.Axis(phases_.y)));
    for (const auto& [axis, values] : {std::pair{"x", &xs_}, {"y", &ys_}}) {
      if (cells_) {
        figure_.Range(axis, Extent(*values).first, Extent(*values).second);
      } else {
        PaddedRange(figure_, axis, *values);
      }
    }
    figure_.Add("set tics front");
  }

  Figure& figure_;
  const Phases& phases_;
  const std::set<double> xs_, ys_;
  const bool cells_;
};

}  // namespace

void DrawPhaseMaps(Figure& figure, const Phases& phases) { PhaseMaps(figure, phases).Draw(); }

}  // namespace frg::plot
