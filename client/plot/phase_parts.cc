#include "client/plot/phase_parts.h"

#include <algorithm>

#include "client/report.h"

namespace frg::plot {

std::set<double> Distinct(const std::vector<Phase>& points, double Phase::*member) {
  std::set<double> values;
  for (const Phase& point : points) values.insert(point.*member);
  return values;
}

std::pair<double, double> CellAround(const std::set<double>& values, double value) {
  const auto at = values.find(value);
  const double below = at == values.begin() ? 2 * value - *std::next(at) : *std::prev(at);
  const double above = std::next(at) == values.end() ? 2 * value - below : *std::next(at);
  return {(below + value) / 2, (value + above) / 2};
}

void PaddedRange(Figure& figure, const std::string& axis, const std::set<double>& values) {
  const double pad = 0.03 * (*values.rbegin() - *values.begin());
  figure.Range(axis, *values.begin() - pad, *values.rbegin() + pad);
}

std::string KindOf(const Phase& point) {
  return point.incommensurate ? "incommensurate " + point.order : point.order;
}

std::map<std::string, int> PensOf(const std::vector<Phase>& points) {
  std::set<std::string> kinds;
  for (const Phase& point : points) {
    if (!point.unsure) kinds.insert(KindOf(point));
  }
  return PensFor(kinds);
}

std::string BlankKey(const std::vector<Phase>& points) {
  const auto unsure = static_cast<double>(std::ranges::count_if(points, &Phase::unsure));
  return "NaN with points pt ' ' title " +
         Verbatim("gaps: model is unsure (" + Percent(unsure / static_cast<double>(points.size())) +
                  ")");
}

ColourScale ValuesOf(const Phases& phases, const std::vector<Phase>& points) {
  ColourScale values{ColourScale::kSequential, "", INFINITY, -INFINITY};
  const bool any_sure = !std::ranges::all_of(points, &Phase::unsure);
  for (const Phase& point : points) {
    if (point.unsure && any_sure) continue;
    values.low = std::fmin(values.low, std::fmin(point.scale, point.low));
    values.high = std::fmax(values.high, std::fmax(point.scale, point.high));
  }
  if (!phases.observable.empty()) {
    values.plain = phases.words.Axis(phases.observable);
    // gnuplot refuses an empty range.
    const double room = values.low == 0 ? 1 : 0.1 * std::abs(values.low);
    if (values.high - values.low < 1e-6 * room) {
      values.low -= room;
      values.high += room;
    }
    return values;
  }
  const bool is_temperature = phases.fixed.regulator() == "temperature";
  values.label = is_temperature ? "critical temperature T_c" : "critical scale Λ_c";
  values.plain = phases.words.PerEnergy();
  if (phases.linear) values.low = 0;
  if (!phases.linear) values.kind = ColourScale::kLogarithmic;
  return values;
}

std::string PhaseTitle(const Phases& phases, const std::string& subject) {
  return absl::StrCat(subject, phases.of_model ? ", from a surrogate" : "",
                      phases.outdated ? ", labelled by an earlier rule" : "", "\n",
                      phases.words.Settings(phases.fixed));
}

}  // namespace frg::plot
