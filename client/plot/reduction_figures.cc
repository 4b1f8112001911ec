#include "client/plot/reduction_figures.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "client/plot/sources.h"
#include "client/plot/style.h"
#include "common/status.h"

namespace frg::plot {
namespace {

// Errors and losses of zero are drawn here.
constexpr double kLogFloor = 1e-12;

// To the outer edges of the cells around the analysed values.
void RangeOfValues(Figure& figure, const std::string& axis, const pb::Analysis& analysis) {
  const double half = (analysis.values(1) - analysis.values(0)) / 2;
  figure.Range(axis, analysis.values(0) - half, *analysis.values().rbegin() + half);
}

}  // namespace

void DrawDmdSpectrum(Figure& figure, const pb::Dmd& dmd, const std::string& subject) {
  std::map<std::string, Rows> by_channel;
  double left = -1;
  double right = 1;
  double top = 1;
  for (int j = 0; j < dmd.rank(); ++j) {
    const pb::Complex& z = dmd.eigenvalues(j);
    by_channel[dmd.modes(j).channel()].push_back({z.real(), z.imag()});
    left = std::min(left, z.real());
    right = std::max(right, z.real());
    top = std::max(top, std::abs(z.imag()));
  }
  // Equal scales on both axes keep the circle round.
  const Layout layout{.right = kKeyRoom};
  const double unit = 1.1 * std::max((right - left) / layout.width, 2 * top / layout.height);
  figure.Arrange(layout);
  figure.KeyBeside();
  figure.Labels(Quoted("Re λ"), Quoted("Im λ"));
  figure.Range("x", (left + right - unit * layout.width) / 2,
               (left + right + unit * layout.width) / 2);
  figure.Range("y", -unit * layout.height / 2, unit * layout.height / 2);
  figure.Add("set zeroaxis");
  std::vector<std::string> curves = {
      "sample [a=0:2*pi] '+' using (cos(a)):(sin(a)) with lines dt 2 lc rgb '#777777' title '|λ| = "
      "1'"};
  std::set<std::string> channels;
  for (const auto& [channel, rows] : by_channel) channels.insert(channel);
  const std::map<std::string, int> pens = PensFor(channels);
  for (const auto& [channel, rows] : by_channel) {
    curves.push_back(absl::StrCat(figure.Data("eigenvalues", "real, imaginary", rows),
                                  " with points", Pen(pens.at(channel)), "ps 0.8 title ",
                                  Verbatim(OrderLabel(channel))));
  }
  figure.Panel(absl::StrCat("DMD (", dmd.method(), ") of rank ", dmd.rank(), ", per step of ",
                            Pretty(dmd.step()), " in ln(scale)\n", subject),
               curves);
}

std::vector<ErrorCurve> DmdErrors(Context& context, const std::vector<std::string>& ids,
                                  pb::DecomposeRequest request) {
  std::vector<pb::Flow> flows;  // blank for a sweep
  std::vector<pb::Parameters> all;
  all.reserve(ids.size());
  for (const std::string& id : ids) {
    all.push_back(flows.emplace_back(context.daemon().Get(id).flow()).requested());
  }
  request.set_curve(true);
  std::vector<ErrorCurve> curves;
  for (const pb::Flow& flow : flows) {
    const std::string& id = ids[curves.size()];
    request.clear_ids();
    request.add_ids(id);
    ErrorCurve& curve = curves.emplace_back(
        ErrorCurve{id, Receive(context, &Daemon::Stub::Decompose, request).dmd, flow.leading()});
    if (flow.id() == 0) continue;
    curve.label = Words(context, flow.parameters()).Settings(flow.requested(), flow.inputs(), all);
    if (flow.has_leading()) curve.label = OrderLabel(flow.leading()) + ": " + curve.label;
  }
  return curves;
}

void DrawDmdErrors(Figure& figure, const std::vector<ErrorCurve>& curves) {
  std::vector<std::string> lines;
  double low = 1;
  double high = kLogFloor;
  int ranks = 1;
  // The first flow of each order gets that order's pen.
  std::vector<std::string> keys;
  for (const ErrorCurve& curve : curves) {
    const bool has_pen = !curve.order.empty() && std::ranges::count(keys, curve.order) == 0;
    keys.push_back(has_pen ? curve.order : absl::StrCat(keys.size()));
  }
  const std::map<std::string, int> pens = PensFor({keys.begin(), keys.end()});
  for (int n = 0; const ErrorCurve& curve : curves) {
    const int pen = pens.at(keys[n++]);
    Rows rows;
    for (const pb::Dmd::RankError& entry : curve.dmd.curve()) {
      const double error = std::max(entry.relative_error(), kLogFloor);
      rows.push_back({1.0 * entry.rank(), error, entry.best_possible()});
      low = std::min(low, error);
      high = std::max(high, error);
      ranks = std::max(ranks, entry.rank());
    }
    const std::string data = figure.Data("errors", "rank, relative error, best possible", rows);
    lines.push_back(absl::StrCat(data, " using 1:3 with lines dt 2", Colour(pen), "notitle"));
    lines.push_back(absl::StrCat(data, " using 1:2 with linespoints", Pen(pen),
                                 "lw 1.3 ps 0.6 title ", Verbatim(curve.label)));
  }
  lines.emplace_back("keyentry with lines dt 2 lc rgb 'black' title 'best possible'");
  size_t longest = 0;
  for (const ErrorCurve& curve : curves) longest = std::max(longest, curve.label.size());
  figure.Arrange(
      {.right = std::max(kKeyRoom, 0.6 + kInchesPerLetter * static_cast<double>(longest))});
  figure.KeyBeside();
  figure.Labels(Quoted("number of modes"), Quoted("relative error"));
  figure.Range("x", 0, ranks + 1);
  figure.Add("set xtics ", 1 + ranks / 10);
  figure.LogRange("y", low / 2, high);
  figure.Panel("DMD error against rank", lines);
}

void DrawLoss(Figure& figure, const pb::Model& model) {
  if (model.losses().empty()) {
    throw StatusError(Invalid("model ", IdOf(model), " has no record of its training"));
  }
  Rows rows;
  double low = INFINITY;
  double high = 0;
  for (const pb::Model::Loss& point : model.losses()) {
    rows.push_back({1.0 * point.step(), std::max(point.loss(), kLogFloor)});
    low = std::min(low, rows.back()[1]);
    high = std::max(high, rows.back()[1]);
  }
  figure.Labels(Quoted("optimiser step"), Quoted("training loss"));
  figure.Range("x", 0, rows.back()[0]);
  figure.LogRange("y", low, high);
  figure.Panel(absl::StrCat("Training of the ", model.architecture(), " network\non ",
                            model.training_flows(), " flows"),
               {figure.Data("loss", "step, loss", rows) + " with linespoints" + Pen(1) +
                "lw 1.3 ps 0.2 notitle"});
}

void DrawLatentCorrelation(Figure& figure, const pb::Analysis& analysis, const Words& words) {
  std::vector<Rows> panels;
  double low = 0.99;
  for (const auto* matrix : {&analysis.start_correlation(), &analysis.stop_correlation()}) {
    Rows& cells = panels.emplace_back();
    for (int i = 0; i < matrix->size(); ++i) {
      for (int k = 0; k < matrix->size(); ++k) {
        cells.push_back({analysis.values(k), analysis.values(i), matrix->Get(i).values(k)});
        low = std::min(low, cells.back()[2]);
      }
    }
  }
  figure.Arrange({.panels = 2, .width = 2.7, .right = kColourBarRoom + 0.1});
  for (const Rows& cells : panels) {
    const bool start = &cells == &panels.front();
    figure.Labels(Verbatim(words.Axis(analysis.along())), Verbatim(words.Axis(analysis.along())));
    RangeOfValues(figure, "x", analysis);
    RangeOfValues(figure, "y", analysis);
    if (start) figure.Add("unset colorbox");
    figure.Panel(absl::StrCat("Latent space\nat the ", start ? "start" : "stop", " of the flow"),
                 {Shaded(figure, {ColourScale::kSequential, "latent correlation", low, 1}, cells,
                         Marks::kImage)});
  }
}

std::vector<int> NeuronPeaks(const pb::Analysis& analysis) {
  const auto& rows = analysis.activations();
  std::vector<int> peaks(rows[0].values_size());
  for (int neuron = 0; neuron < std::ssize(peaks); ++neuron) {
    for (int i = 0; i < rows.size(); ++i) {
      if (rows[i].values(neuron) > rows[peaks[neuron]].values(neuron)) peaks[neuron] = i;
    }
  }
  return peaks;
}

void DrawNeurons(Figure& figure, const pb::Analysis& analysis, const Words& words) {
  const std::vector<int> peaks = NeuronPeaks(analysis);
  std::vector<int> neurons(peaks.size());
  std::iota(neurons.begin(), neurons.end(), 0);
  std::stable_sort(neurons.begin(), neurons.end(),
                   [&](int a, int b) { return peaks[a] < peaks[b]; });
  Rows cells;
  double limit = 0;
  for (int place = 0; place < std::ssize(neurons); ++place) {
    for (int i = 0; i < analysis.values_size(); ++i) {
      cells.push_back(
          {analysis.values(i), 1.0 * place, analysis.activations(i).values(neurons[place])});
      limit = std::max(limit, std::abs(cells.back()[2]));
    }
  }
  figure.Arrange({.right = kColourBarRoom + 0.1});
  figure.Labels(Verbatim(words.Axis(analysis.along())), Quoted("neuron, sorted by its peak"));
  RangeOfValues(figure, "x", analysis);
  figure.Range("y", -0.5, std::ssize(neurons) - 0.5);
  figure.Panel("Last hidden layer of the kernel\nat the stop of the flow",
               {Shaded(figure, ColourScale::Diverging("activation", limit), cells, Marks::kImage)});
}

}  // namespace frg::plot
