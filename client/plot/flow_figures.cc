#include "client/plot/flow_figures.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/plot/style.h"
#include "common/status.h"

namespace frg::plot {
namespace {

// kx + i ky, in units of pi.
using Momentum = std::complex<double>;

Momentum PatchAt(const pb::Flow& flow, int patch) {
  return Momentum(flow.patches(patch).x(), flow.patches(patch).y()) / std::numbers::pi;
}

// Goes on from `inner` through `outer` to the edge of their quadrant.
Momentum ToEdge(Momentum inner, Momentum outer) {
  const auto steps = [](double from, double to) {
    const double step = std::abs(to) - std::abs(from);
    return step == 0 ? INFINITY : ((step > 0 ? 1 : 0) - std::abs(to)) / step;
  };
  return outer + (outer - inner) * std::min({steps(inner.real(), outer.real()),
                                             steps(inner.imag(), outer.imag()), 1.0});
}

// Frames the zone, and returns the line through the patches. It has an arc for each quadrant, since
// the surface may close around the centre or around the corners.
std::string ZoneWithSurface(Figure& figure, const pb::Flow& flow) {
  figure.Labels(Quoted("k_x a / π"), Quoted("k_y a / π"));
  figure.Add("set xrange [-1.15:1.15]; set yrange [-1.15:1.15]; set xtics 0.5; set ytics 0.5");
  figure.Add("set object rectangle from -1, -1 to 1, 1 behind fill empty border rgb '#BBBBBB'");
  Rows rows;
  const auto add = [&](Momentum k) { rows.push_back({k.real(), k.imag()}); };
  const int arc = flow.patches_size() / 4;
  for (int first = 0; first < flow.patches_size(); first += arc) {
    const int last = first + arc - 1;
    add(ToEdge(PatchAt(flow, first + 1), PatchAt(flow, first)));
    for (int patch = first; patch <= last; ++patch) add(PatchAt(flow, patch));
    add(ToEdge(PatchAt(flow, last - 1), PatchAt(flow, last)));
    rows.emplace_back();
  }
  return figure.Data("surface", "kx / pi, ky / pi", rows) + " with lines lc rgb '#444444' lw 1.2 ";
}

std::string ChannelLabel(const std::string& channel) {
  return absl::StrReplaceAll(channel, {{"_0", " at q = 0"}, {"_pi", " at q = (π, π)"}});
}

std::vector<std::string> FastestOrders(const pb::Flow& flow) {
  std::set<std::pair<double, std::string>, std::greater<>> by_growth;
  for (const auto& [order, growth] : flow.growth()) by_growth.emplace(growth, order);
  std::vector<std::string> orders;
  orders.reserve(by_growth.size());
  for (const auto& [growth, order] : by_growth) orders.push_back(order);
  return orders;
}

}  // namespace

void DrawFermiSurface(Figure& figure, const Subject& subject) {
  const pb::Flow& flow = subject.flow;
  figure.Arrange({.width = 3.2, .height = 3.2, .right = kKeyRoom});
  figure.KeyBeside();
  const std::string surface = ZoneWithSurface(figure, flow);
  Rows patches;
  Rows numbers;
  const int count = flow.patches_size();
  for (int patch = 0; patch < count; ++patch) {
    const Momentum k = PatchAt(flow, patch);
    patches.push_back({k.real(), k.imag()});
    if (patch % (count / 8) != 0) continue;
    // To the right of the line, which runs anticlockwise.
    const Momentum aside =
        std::polar(0.1, std::arg(PatchAt(flow, patch + 1) - k) - std::numbers::pi / 2);
    const Momentum at = k + aside;
    numbers.push_back({at.real(), at.imag(), 1.0 * patch});
  }
  figure.Panel(
      subject.Title("Fermi surface"),
      {figure.Data("diamond", "kx / pi, ky / pi", {{1, 0}, {0, 1}, {-1, 0}, {0, -1}, {1, 0}}) +
           " with lines dt 2 lc rgb '#999999' title 'umklapp surface'",
       surface + "title 'Fermi surface'",
       absl::StrCat(figure.Data("patches", "kx / pi, ky / pi", patches), " with points", Pen(0),
                    "ps 0.6 title '", count, " patches'"),
       figure.Data("numbers", "x, y, patch", numbers) + " with labels  notitle"});
}

void DrawSusceptibilities(Figure& figure, const Subject& subject, const Reply& observables,
                          std::vector<std::string> orders) {
  const pb::Flow& flow = subject.flow;
  const std::vector<std::string> known = FastestOrders(flow);
  if (orders.empty()) {
    orders.assign(known.begin(), known.begin() + std::min<size_t>(5, known.size()));
  }
  const std::vector<double>& scales = observables.small.at("scales");
  std::vector<std::string> curves;
  double largest = 1e-6;
  const std::map<std::string, int> pens = PensFor({orders.begin(), orders.end()});
  for (const std::string& order : orders) {
    if (!flow.growth().contains(order)) {
      throw StatusError(
          Invalid("orders names '", order, "', but there are only ", absl::StrJoin(known, ", ")));
    }
    const std::vector<double>& chi = observables.small.at("susceptibility/" + order);
    Rows rows;
    for (size_t i = 0; i < scales.size(); ++i) rows.push_back({scales[i], chi[i]});
    largest = std::max(largest, *std::max_element(chi.begin(), chi.end()));
    curves.push_back(absl::StrCat(
        figure.Data("chi", "scale, susceptibility", rows), " with linespoints", Pen(pens.at(order)),
        "lw 1.5 ps 0.6 pointinterval 8 title ", Verbatim(OrderLabel(order))));
  }
  figure.Arrange({.right = kKeyRoom});
  figure.KeyBeside();
  figure.Labels(Marked(ScaleSymbol(flow.parameters()), subject.words.PerEnergy()),
                Marked("susceptibility χ", subject.words.TimesEnergy()));
  figure.LogRange("x", scales.back(), scales.front());
  figure.LogRange("y", largest / 300, largest);
  figure.Panel(subject.Title(), curves);
}

const pb::ChannelMode& LeadingMode(const pb::Flow& flow, const std::string& channel,
                                   const std::string& representation) {
  const pb::ChannelMode* leading = nullptr;
  for (const pb::ChannelMode& mode : flow.modes()) {
    if (mode.channel() != channel ||
        (!representation.empty() && mode.representation() != representation)) {
      continue;
    }
    if (leading == nullptr || mode.eigenvalue() < leading->eigenvalue()) leading = &mode;
  }
  if (leading == nullptr) {
    throw StatusError(Invalid("flow ", flow.id(), " has no such mode in the channel ", channel));
  }
  return *leading;
}

void DrawMode(Figure& figure, const Subject& subject, const pb::ChannelMode& mode) {
  const pb::Flow& flow = subject.flow;
  Rows by_patch;
  Rows in_zone;
  double limit = 0;
  for (int patch = 0; patch < mode.eigenvector_size(); ++patch) {
    const double f = mode.eigenvector(patch);
    by_patch.push_back({1.0 * patch, f});
    in_zone.push_back({PatchAt(flow, patch).real(), PatchAt(flow, patch).imag(), f});
    limit = std::max(limit, std::abs(f));
  }
  const std::string label = mode.channel() == "pairing" ? "gap function f(k)" : "form factor f(k)";
  figure.Arrange({.panels = 2, .width = 2.7, .right = kColourBarRoom});
  figure.Labels(Quoted("patch k"), Quoted(label));
  figure.Range("x", -0.5, mode.eigenvector_size() - 0.5);
  figure.Range("y", -1.1 * limit, 1.1 * limit);
  figure.Add("set xzeroaxis; set xtics ", mode.eigenvector_size() / 4);
  figure.Panel(subject.Title(), {figure.Data("mode", "patch, f", by_patch) + " with linespoints" +
                                 Pen(1) + "ps 0.5 notitle"});
  const std::string surface = ZoneWithSurface(figure, flow);
  const std::string dots =
      Shaded(figure, ColourScale::Diverging(label, limit), in_zone, Marks::kDots);
  figure.Panel(absl::StrCat(ChannelLabel(mode.channel()), ", ", mode.representation(),
                            "\neigenvalue ", subject.words.Energy(mode.eigenvalue())),
               {surface + "notitle", dots});
}

double LargestValue(const std::vector<Slice>& slices) {
  double largest = 0;
  for (const Slice& slice : slices) {
    for (const std::vector<double>& cell : slice.cells) {
      largest = std::max(largest, std::abs(cell[2]));
    }
  }
  return largest;
}

void DrawSlices(Figure& figure, const std::vector<Slice>& slices, std::optional<double> limit) {
  if (!limit) limit = LargestValue(slices);
  figure.Arrange({.panels = static_cast<int>(slices.size()),
                  .width = 2.7,
                  .gap = 0.75,
                  .right = kColourBarRoom});
  std::vector<pb::Parameters> all(slices.size());
  std::ranges::transform(slices, all.begin(),
                         [](const Slice& one) { return one.flow.parameters(); });
  for (const Slice& slice : slices) {
    figure.Labels(Quoted("patch k₁"), Quoted("patch k₂"));
    for (const char* axis : {"x", "y"}) {
      figure.Range(axis, -0.5, slice.nk - 0.5);
      figure.Add("set ", axis, "tics ", std::max(1, slice.nk / 4));
    }
    if (&slice != &slices.back()) figure.Add("unset colorbox");
    const auto scale = ColourScale::Diverging(absl::StrCat("V(k₁, k₂, k₃ = ", slice.k3, ")"),
                                              *limit, slice.words.PerEnergy());
    const std::string settings =
        slice.words.Settings(slice.flow.parameters(), slice.flow.inputs(), all);
    figure.Panel(slice.heading + "\n" + settings,
                 {Shaded(figure, scale, slice.cells, Marks::kImage)});
  }
}

}  // namespace frg::plot
