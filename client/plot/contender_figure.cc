#include "client/plot/contender_figure.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "client/plot/style.h"
#include "common/status.h"

namespace frg::plot {

const pb::Contender& ContenderOf(const pb::Flow& flow, const std::string& name) {
  for (const pb::Contender& each : flow.contenders()) {
    if (name == each.order() || name == each.name()) return each;
  }
  if (flow.contenders().empty()) {
    Refuse("flow ", flow.id(),
           " lists no contenders; those of systems do, unless an earlier solver made them");
  }
  const auto order = [](std::string* out, const pb::Contender& each) { *out += each.order(); };
  throw StatusError(Invalid("flow ", flow.id(), " has no contender '", name, "', but only ",
                            absl::StrJoin(flow.contenders(), ", ", order)));
}

void DrawContenders(Figure& figure, const Subject& subject, const Reply& arrays,
                    std::vector<std::string> orders) {
  const pb::Flow& flow = subject.flow;
  if (orders == std::vector<std::string>{"all"} && !flow.contenders().empty()) {
    orders.clear();
    for (const pb::Contender& each : flow.contenders()) orders.push_back(each.order());
  }
  for (std::string& order : orders) order = ContenderOf(flow, order).order();
  const std::map<std::string, int> pens = PensFor({orders.begin(), orders.end()});
  const std::vector<double>& scales = arrays.small.at("scales");
  const auto panel = [&](const std::string& quantity, double sign, const std::string& label) {
    const bool is_length = quantity == "correlation_length";
    std::vector<std::string> curves;
    double largest = 1e-6;
    for (const std::string& order : orders) {
      const std::string group = "contenders/" + ContenderOf(flow, order).name() + "/";
      if (!arrays.small.contains(group + quantity)) continue;
      Rows rows;
      for (size_t i = 0; const double value : arrays.small.at(group + quantity)) {
        rows.push_back({scales[i], sign * value > 0 ? sign * value : NAN,
                        arrays.small.at(group + "length_is_lower_bound")[i]});
        largest = std::fmax(largest, rows[i++][1]);
      }
      const std::string data =
          figure.Data("mode", "scale, value, whether the length is a bound", rows);
      const std::string style = Colour(pens.at(order)) + "lw 1.5 ";
      if (is_length)
        curves.push_back(absl::StrCat(data, " using 1:2 with lines dt 3", style, "notitle"));
      curves.push_back(absl::StrCat(
          data, is_length ? " using 1:($3 > 0 ? NaN : $2) with lines" : " using 1:2 with lines",
          style, is_length || figure.text() ? "title " + Verbatim(OrderLabel(order)) : "notitle"));
    }
    figure.Labels(Marked(ScaleSymbol(flow.parameters()), subject.words.PerEnergy()), label);
    figure.LogRange("x", scales.back(), scales.front());
    figure.LogRange("y", largest / (is_length ? 30 : 3000), largest);
    if (is_length) figure.KeyBeside();
    figure.Panel(subject.Title(is_length ? "Dotted: a lower bound" : ""), curves);
  };
  figure.Arrange({.panels = 3, .width = 2.6, .right = kKeyRoom});
  panel("eigenvalue", -1, Marked("−eigenvalue", subject.words.PerEnergy()));
  panel("susceptibility", 1, Marked("susceptibility χ", subject.words.TimesEnergy()));
  panel("correlation_length", 1, Quoted("correlation length ξ / a"));
}

}  // namespace frg::plot
