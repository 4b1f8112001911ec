#include "client/plot/ordered_figures.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "absl/strings/str_replace.h"
#include "client/plot/frames.h"
#include "client/plot/pattern_figure.h"
#include "client/plot/style.h"
#include "common/status.h"

namespace frg::plot {
namespace {

// Those of the system, without the order.
pb::Bands NormalBands(Context& context, const Subject& subject) {
  pb::BandsRequest request;
  request.set_fermi_surface(true);
  *request.mutable_parameters() = subject.OfSystem();
  return context.daemon().Ask(&Daemon::Stub::GetBands, request);
}

std::string TitleOf(const Subject& subject, const std::string& what) {
  const pb::OrderedState& state = subject.flow.ordered_state();
  const bool is_plain = state.state() == "single" || state.state() == "mixed";
  return subject.Title(absl::StrCat(
      what, ", ", is_plain ? "" : absl::StrReplaceAll(state.state(), {{"_", "-"}}) + " ",
      OrderLabel(absl::StrReplaceAll(state.order(), {{"+", " + "}}))));
}

std::string EnergyAxis(const Subject& subject) {
  return Marked("E − μ", subject.words.PerEnergy());
}

}  // namespace

void DrawOrderedPattern(Context& context, const Subject& subject, Figure& figure) {
  const Reply arrays = Derived(context, subject, "pattern");
  std::vector<PatternPanel> panels = {{"pattern/pattern", false, TitleOf(subject, "Densities")},
                                      {"pattern/pairs", true, TitleOf(subject, "Pairs")}};
  std::erase_if(panels,
                [&](const PatternPanel& panel) { return !arrays.small.contains(panel.array); });
  DrawPatterns(figure, arrays, subject.flow.parameters().mesh_size(), panels);
}

void DrawOrderedGap(Context& context, const Subject& subject, Figure& figure) {
  const int dimension = subject.flow.parameters().mesh_size();
  const Rows points = Derived(context, subject, "gap").RowsOf("gap/gap", dimension + 3);
  if (points.empty()) Refuse("flow ", subject.flow.id(), " has no Fermi surface");
  const pb::Bands bands = NormalBands(context, subject);
  const auto panel = [&](const char* what, const ColourScale& scale, int column, double factor) {
    Rows rows;
    for (const std::vector<double>& point : points) {
      rows.push_back(InPlane(point, dimension));
      rows.back().push_back(factor * point[column]);
    }
    const std::string zone = Zone(figure, bands);
    figure.Panel(TitleOf(subject, what), {zone, Shaded(figure, scale, rows, Marks::kDots, 0.5)});
  };
  const bool has_phase = !std::isnan(points[0].back());
  const int size = dimension + 1;
  const double largest =
      std::ranges::max(points, {}, [&](const auto& point) { return point[size]; })[size];
  figure.Arrange({.panels = has_phase ? 2 : 1,
                  .width = 3,
                  .height = 3,
                  .gap = 2,
                  .right = kColourBarRoom + 0.2});
  panel("Gap", {ColourScale::kSequential, "|Δ|", 0, largest + 1e-300, subject.words.PerEnergy()},
        size, 1);
  if (has_phase)
    panel("Phase", {ColourScale::kCyclic, "phase / π", -1, 1}, size + 1, std::numbers::inv_pi);
}

void DrawOrderedBands(Context& context, const Subject& subject, Figure& figure) {
  const Reply arrays = Derived(context, subject, "bands");
  Rows states = arrays.RowsOf("bands/bands", 3);
  const PathCorners corners = CornersOf(NormalBands(context, subject));
  // The heaviest are drawn last.
  std::ranges::stable_sort(states, {}, [](const auto& row) { return row[2]; });
  const ColourScale scale{ColourScale::kLogarithmic, "spectral weight", 0.01, 1};
  const double window = arrays.small.at("bands/window").at(0);
  figure.Arrange({.panels = 2, .width = 2.9, .gap = 2, .right = kColourBarRoom});
  for (const bool is_near : {false, true}) {
    if (is_near) std::erase_if(states, [&](const auto& row) { return std::abs(row[1]) > window; });
    if (states.empty()) states = {{0, 2 * window, 1}};
    figure.Labels(Quoted("k"), EnergyAxis(subject));
    PathAxis(figure, corners);
    if (is_near) figure.Range("y", -window, window);
    figure.Panel(TitleOf(subject, is_near ? "Near μ" : "Bands"),
                 {"0 with lines dt 2 lc rgb '#555555' notitle",
                  Shaded(figure, scale, states, Marks::kDots, 0.25)});
  }
}

void DrawTunnelling(Context& context, const Subject& subject, Figure& figure) {
  const Reply arrays = Derived(context, subject, "density_of_states");
  const std::vector<double>& energies = arrays.small.at("density_of_states/energies");
  const auto curve = [&](const std::string& name, const std::string& style) {
    Rows rows;
    for (size_t i = 0; const double states : arrays.small.at("density_of_states/" + name))
      rows.push_back({energies[i++], states});
    return figure.Data("density", "energy, states", rows) + " with lines" + style;
  };
  figure.Arrange({.right = kKeyRoom});
  figure.KeyBeside();
  figure.Labels(EnergyAxis(subject), Marked("states per cell", subject.words.TimesEnergy()));
  figure.Range("x", energies.front(), energies.back());
  figure.Add("set yrange [0:*]");
  figure.Panel(TitleOf(subject, "Tunnelling"),
               {curve("normal_density_of_states", " dt 2 lc rgb '#777777' title 'normal'"),
                curve("density_of_states", Colour(1) + "lw 1.8 title 'ordered'")});
}

void DrawAmplitude(Context& /*context*/, const Subject& subject, Figure& figure) {
  const pb::OrderedState& state = subject.flow.ordered_state();
  Rows rows;
  for (const pb::OrderedState::Point& point : state.amplitudes()) {
    // A continuous transition ends at its temperature.
    const bool has_ended = point.amplitude() == 0 && !rows.empty() &&
                           rows.back()[0] < state.transition_temperature() &&
                           point.temperature() > state.transition_temperature();
    if (has_ended) rows.push_back({state.transition_temperature(), 0});
    rows.push_back({point.temperature(), point.amplitude()});
  }
  figure.Labels(Marked("T", subject.words.PerEnergy()),
                Marked("amplitude", subject.words.PerEnergy()));
  figure.Range("x", 0, 1.05 * rows.back()[0]);
  figure.Add("set yrange [0:*]");
  figure.Panel(TitleOf(subject, "Amplitude"),
               {figure.Data("amplitude", "temperature, amplitude", rows) + " with linespoints" +
                Pen(1) + "lw 1.5 ps 0.6 notitle"});
}

void DrawEdges(Context& context, const Subject& subject, bool diagonal, Figure& figure) {
  const std::string group = diagonal ? "diagonal_edge" : "edge";
  const Reply arrays = Derived(context, subject, group);
  const std::vector<double>& momenta = arrays.small.at(group + "/k");
  const std::vector<double>& energies = arrays.small.at(group + "/energies");
  const std::vector<double>& weights = arrays.small.at(group + "/spectral_weight");
  const double largest = std::ranges::max(weights);
  const ColourScale scale{ColourScale::kLogarithmic, "spectral weight",
                          std::pow(10, std::floor(std::log10(largest / 30))), largest,
                          subject.words.TimesEnergy()};
  figure.Arrange({.panels = 2, .width = 2.9, .gap = 2, .right = kColourBarRoom});
  for (size_t edge = 0; edge < 2; ++edge) {
    Rows rows;
    for (size_t j = 0; j < energies.size(); ++j) {
      for (size_t i = 0; i < momenta.size(); ++i) {
        const double weight = weights[(edge * momenta.size() + i) * energies.size() + j];
        rows.push_back({2 * momenta[i], energies[j], std::max(weight, scale.low)});
      }
    }
    figure.Labels(Quoted("k along the edge / (π per period)"), EnergyAxis(subject));
    figure.Range("x", -1, 1);
    figure.Range("y", energies.front(), energies.back());
    figure.Add("set tics front");
    figure.Panel(TitleOf(subject, edge == 0 ? "One edge" : "The other edge"),
                 {Shaded(figure, scale, std::move(rows), Marks::kImage)});
  }
}

}  // namespace frg::plot
