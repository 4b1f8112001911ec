#include <algorithm>
#include <array>

#include "client/plot/flow_figures.h"
#include "client/plot/phase_figures.h"
#include "client/plot/phase_parts.h"
#include "client/plot/style.h"
#include "common/status.h"

namespace frg::plot {
namespace {

// Colours stand for orders, so several curves differ in their dashes.
constexpr std::array<const char*, 6> kDashes = {"solid",      "(20,10)", "(4,8)",
                                                "(24,8,4,8)", "(45,12)", "(24,8,4,8,4,8)"};

using Stretch = std::vector<Phase>;

// Neighbours of one kind. Unsure points are a kind of their own, and so are those without a value.
std::vector<Stretch> Stretches(const std::vector<Phase>& points) {
  std::vector<Stretch> stretches;
  for (const Phase& point : points) {
    const Phase* last = stretches.empty() ? nullptr : &stretches.back().back();
    if (last == nullptr || last->unsure != point.unsure ||
        (!point.unsure &&
         (KindOf(*last) != KindOf(point) || std::isnan(last->scale) != std::isnan(point.scale)))) {
      stretches.emplace_back();
    }
    stretches.back().push_back(point);
  }
  return stretches;
}

// (x, scale) by kind, with a break wherever something else comes between.
std::map<std::string, Rows> Branches(const std::vector<Phase>& points) {
  std::map<std::string, Rows> branches;
  for (const Stretch& stretch : Stretches(points)) {
    if (stretch.front().unsure || std::isnan(stretch.front().scale)) continue;
    Rows& rows = branches[KindOf(stretch.front())];
    if (!rows.empty()) rows.emplace_back();
    for (const Phase& point : stretch) rows.push_back({point.x, point.scale});
  }
  return branches;
}

// Sets the range of the upright axis, and returns bounds that reach beyond it.
std::pair<double, double> ValueAxis(Figure& figure, const ColourScale& values) {
  if (values.kind == ColourScale::kLogarithmic) {
    figure.LogRange("y", 0.9 * values.low, 1.1 * values.high);
    return {values.low / 20, values.high * 20};
  }
  const double span = values.high - values.low;
  figure.Range("y", values.low - 0.04 * span, values.high + 0.04 * span);
  return {values.low - span, values.high + span};
}

// A model's interval as a band, or the error bars of flows.
void AddErrors(Figure& figure, const Phases& phases, const std::vector<Phase>& points,
               const std::map<std::string, int>& pens, std::vector<std::string>& curves) {
  for (const Stretch& stretch : Stretches(points)) {
    Rows rows;
    for (const Phase& point : stretch) {
      if (!point.unsure && !std::isnan(point.low)) {
        rows.push_back({point.x, point.scale, point.low, point.high});
      }
    }
    if (rows.empty() || figure.text()) continue;
    const char* style = phases.of_model
                            ? " using 1:3:4 with filledcurves fill transparent solid 0.25 noborder"
                            : " with yerrorbars ps 0 lw 0.8";
    curves.push_back(absl::StrCat(figure.Data("interval", "x, value, low, high", rows), style,
                                  Colour(pens.at(KindOf(stretch.front()))), "notitle"));
  }
}

std::string UnsureAreas(Figure& figure, const Phases& phases, std::pair<double, double> bounds,
                        double middle) {
  const std::set<double> xs = Distinct(phases.points, &Phase::x);
  Rows rows;
  for (const Stretch& stretch : Stretches(phases.points)) {
    if (!stretch.front().unsure) continue;
    rows.push_back(
        {CellAround(xs, stretch.front().x).first, CellAround(xs, stretch.back().x).second});
  }
  return absl::StrCat(figure.Data("unsure", "from x, to x", rows), " using 1:(", middle, "):1:2:(",
                      bounds.first, "):(", bounds.second, ")", kUnsureStyle, kUnsureTitle);
}

// Flows of one curve among several are joined whatever their order, so that the eye can follow it.
std::string JoiningLine(Figure& figure, const std::vector<Phase>& points, const char* dashes) {
  Rows rows;
  for (const Phase& point : points) rows.push_back({point.x, point.scale});
  return absl::StrCat(figure.Data("curve", "x, value", rows), " with lines lc rgb '#555555' dt ",
                      dashes, " notitle");
}

std::string BranchStyle(const Figure& figure, const Phases& phases, const std::string& order,
                        const char* dashes) {
  if (order == kUnresolved) return " with points ps 0.9";
  if (phases.of_model && !figure.text()) return absl::StrCat(" with lines lw 1.8 dt ", dashes);
  if (phases.as_curves) return " with points ps 0.7";
  return phases.points.size() > 100 ? " with linespoints lw 1.3 ps 0.25"
                                    : " with linespoints lw 1.3 ps 0.5";
}

// NaN where the flow lacks that contender.
double EigenvalueOf(const pb::Flow& flow, const Channel& channel) {
  if (channel.name.empty()) {
    const auto found = std::ranges::find(flow.contenders(), channel.order, &pb::Contender::order);
    return found == flow.contenders().end() ? NAN : found->eigenvalue();
  }
  return flow.modes().empty() ? flow.lowest().at(channel.name)
                              : LeadingMode(flow, channel.name).eigenvalue();
}

}  // namespace

void DrawPhaseCurves(Figure& figure, const Phases& phases, const std::vector<Phase>& published) {
  std::map<double, std::vector<Phase>> by_value;
  for (const Phase& point : phases.points) by_value[point.y].push_back(point);
  if (by_value.size() > kDashes.size()) {
    throw StatusError(Invalid("curves has ", by_value.size(), " values, but a picture holds ",
                              kDashes.size(), "; choose some with --curves ", phases.y, "=A,B"));
  }
  std::vector<Phase> all = phases.points;
  all.insert(all.end(), published.begin(), published.end());
  const bool any_unsure = std::ranges::any_of(all, &Phase::unsure);
  const bool long_key = !published.empty() || (any_unsure && phases.as_curves);
  figure.Arrange({.right = kKeyRoom + (long_key ? 0.6 : 0)});
  figure.KeyBeside();
  const ColourScale values = ValuesOf(phases, all);
  figure.Labels(Verbatim(phases.words.Axis(phases.x)), Marked(values.label, values.plain));
  figure.Add("set tics front; set errorbars 1");
  PaddedRange(figure, "x", Distinct(all, &Phase::x));
  const std::pair<double, double> bounds = ValueAxis(figure, values);

  std::vector<std::string> curves;
  std::vector<std::string> keys;  // those that follow the orders'
  if (any_unsure && (phases.as_curves || figure.text())) {
    keys.push_back(BlankKey(phases.points));
  } else if (any_unsure) {
    curves.push_back(UnsureAreas(figure, phases, bounds, values.high));
  }
  const std::map<std::string, int> pens = PensOf(phases.points);
  std::set<std::string> in_key;
  for (int n = 0; const auto& [value, points] : by_value) {
    const char* dashes = kDashes.at(n++);
    AddErrors(figure, phases, points, pens, curves);
    if (phases.as_curves) {
      if (!phases.of_model) curves.push_back(JoiningLine(figure, points, dashes));
      keys.push_back(absl::StrCat("keyentry with lines lc rgb '#555555' dt ", dashes, " title ",
                                  Verbatim(phases.words.Setting(phases.y, value))));
    }
    for (const auto& [order, rows] : Branches(points)) {
      const std::string style = BranchStyle(figure, phases, order, dashes);
      const bool has_symbols = !style.starts_with(" with lines ");
      curves.push_back(absl::StrCat(
          figure.Data("branch", "x, value", rows), style,
          has_symbols ? Pen(pens.at(order)) : Colour(pens.at(order)),
          in_key.insert(order).second ? "title " + Verbatim(OrderLabel(order)) : "notitle"));
    }
  }
  for (const auto& [order, rows] : Branches(published)) {
    curves.push_back(absl::StrCat(figure.Data("published", "x, value", rows), " with points",
                                  OrderPen(order, /*open=*/true), "lw 1.2 ps 1.3 title ",
                                  Verbatim(OrderLabel(order) + ", published")));
  }
  curves.insert(curves.end(), keys.begin(), keys.end());
  if (phases.as_curves) figure.Add("set key samplen 3.5");
  figure.Panel(
      PhaseTitle(phases, phases.observable.empty() ? "Phase diagram"
                                                   : phases.words.Label(phases.observable)),
      curves);
}

Rows ChannelEigenvalues(Context& context, const Phases& phases) {
  if (phases.channels.empty()) {
    throw StatusError(Invalid("this picture needs eigenvalues of channels, which the ",
                              phases.words.solver().name(), " solver's flows do not have"));
  }
  if (!phases.y.empty()) {
    throw StatusError(
        Invalid(phases.x, " and ", phases.y, " both vary; fix one of them with --at"));
  }
  Rows rows;
  for (const Phase& point : phases.points) {
    const pb::Flow flow = AwaitFlow(context, std::to_string(point.flow));
    rows.push_back({point.x});
    for (const Channel& channel : phases.channels) {
      rows.back().push_back(EigenvalueOf(flow, channel));
    }
  }
  for (size_t column = 1; const Channel& channel : phases.channels) {
    if (std::ranges::all_of(rows, [&](const auto& row) { return std::isnan(row[column]); }))
      Refuse("orders names '", channel.order, "', but no flow has such a contender");
    ++column;
  }
  return rows;
}

void DrawChannels(Figure& figure, const Phases& phases, const Rows& eigenvalues) {
  figure.Arrange({.right = kKeyRoom});
  figure.KeyBeside();
  figure.Labels(Verbatim(phases.words.Axis(phases.x)),
                Marked("lowest eigenvalue w₀", phases.words.PerEnergy()));
  PaddedRange(figure, "x", Distinct(phases.points, &Phase::x));
  const std::string data =
      figure.Data("eigenvalues", "x, then one column for each channel", eigenvalues);
  std::vector<std::string> curves;
  curves.reserve(phases.channels.size());
  std::set<std::string> orders;
  for (const Channel& channel : phases.channels) orders.insert(channel.order);
  const std::map<std::string, int> pens = PensFor(orders);
  for (const Channel& channel : phases.channels) {
    curves.push_back(absl::StrCat(data, " using 1:", curves.size() + 2, " with linespoints",
                                  Pen(pens.at(channel.order)), "lw 1.3 ps 0.5 title ",
                                  Verbatim(channel.label)));
  }
  figure.Panel(PhaseTitle(phases, "Channels at the stop"), curves);
}

}  // namespace frg::plot
