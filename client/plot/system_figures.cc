#include "client/plot/system_figures.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/plot/frames.h"
#include "client/plot/style.h"
#include "client/plot/zone_figure.h"
#include "common/status.h"

namespace frg::plot {
namespace {

std::string ZoneOfFlow(Figure& figure, const std::string& symbol, const Reply& order,
                       int dimension) {
  Rows corners = order.RowsOf("zone", dimension);
  for (std::vector<double>& corner : corners) corner = InPlane(corner, dimension);
  return Zone(figure, symbol, std::move(corners));
}

std::vector<std::string> ChannelsOf(const Reply& reply) {
  return absl::StrSplit(reply.legend.at("channels"), ',');
}

std::vector<std::string> SusceptibilitiesOf(const Reply& order) {
  if (order.small.contains("chi/spin_z")) return {"spin_x", "spin_y", "spin_z", "charge"};
  return {"spin", "charge"};
}

// A state at a place in the picture. One without a character breaks the line.
struct Mark {
  double x, y;
  const pb::Bands::Character* character;
};

// Each orbital has a colour, and a state blends them by its weights.
std::vector<std::string> ByOrbital(Figure& figure, const pb::Bands& bands,
                                   const std::vector<Mark>& marks, const std::string& style) {
  if (bands.orbitals_size() > kDistinctPens) {
    throw StatusError(Invalid("colour is orbital, but a picture can tell only ", kDistinctPens,
                              " orbitals apart; name some of ",
                              absl::StrJoin(bands.orbitals(), ", ")));
  }
  Rows rows;
  for (const Mark& mark : marks) {
    rows.emplace_back();
    if (mark.character == nullptr) continue;
    const auto& weights = mark.character->orbitals();
    const auto largest = std::ranges::max_element(weights) - weights.begin();
    rows.back() = {mark.x, mark.y, 1.0 * Blend(weights), 1.0 * largest};
  }
  const std::string data = figure.Data("states", "x, y, colour, largest orbital", rows);
  std::vector<std::string> curves;
  if (!figure.text())
    curves = {absl::StrCat(data, " using 1:2:3", style, " lc rgb variable notitle")};
  for (int n = 0; n < bands.orbitals_size(); ++n) {
    // A terminal can only show which orbital has the most weight.
    const std::string curve = figure.text() ? absl::StrCat(data, " using 1:($4 == ", n,
                                                           " ? $2 : NaN) with points pt ", n + 1)
                                            : "keyentry with lines lw 3" + Colour(n);
    curves.push_back(curve + " title " + Verbatim(bands.orbitals(n)));
  }
  figure.KeyBeside();
  return curves;
}

// The curves that show `marks`, as lines or dots, in the picture's colour.
std::vector<std::string> Coloured(Figure& figure, const BandPicture& picture,
                                  const std::vector<Mark>& marks, Marks form, double dot_size = 0) {
  const std::string& colour = picture.colour;
  if (colour == "orbital") {
    return ByOrbital(figure, picture.bands, marks,
                     form == Marks::kLines ? " with lines lw 2"
                                           : absl::StrCat(" with points pt 7 ps ", dot_size));
  }
  const bool is_spin = colour == "spin_x" || colour == "spin_y" || colour == "spin_z";
  if (is_spin && marks.front().character->spin().empty()) {
    throw StatusError(
        Invalid("colour is ", colour, ", but no hopping of this system depends on spin"));
  }
  const auto& orbitals = picture.bands.orbitals();
  std::set<int> chosen;
  for (const absl::string_view name : absl::StrSplit(colour, ',')) {
    const auto found = std::ranges::find(orbitals, name);
    if (found == orbitals.end() && !is_spin) {
      throw StatusError(Invalid("colour is '", colour, "', but must be orbital, spin_x, spin_y, ",
                                "spin_z, or some of ", absl::StrJoin(orbitals, ",")));
    }
    chosen.insert(static_cast<int>(found - orbitals.begin()));
  }
  Rows rows;
  for (const Mark& mark : marks) {
    rows.emplace_back();
    if (mark.character == nullptr) continue;
    double value = is_spin ? mark.character->spin(colour.back() - 'x') : 0;
    for (const int orbital : chosen) value += is_spin ? 0 : mark.character->orbitals(orbital);
    rows.back() = {mark.x, mark.y, value};
  }
  const ColourScale scale =
      is_spin
          ? ColourScale::Diverging(absl::StrCat("⟨σ_", colour.substr(colour.size() - 1), "⟩"), 1)
          : ColourScale{ColourScale::kSequential, "weight of ", 0, 1, colour};
  std::vector<std::string> curves = {Shaded(figure, scale, rows, form, dot_size)};
  // A grey edge keeps unpolarised states in sight.
  if (is_spin && !figure.text()) {
    const std::string edge =
        form == Marks::kLines ? "lines lw 3" : absl::StrCat("points pt 7 ps ", 1.4 * dot_size);
    curves.insert(curves.begin(), absl::StrCat(figure.Data("edge", "x, y, spin", rows), " with ",
                                               edge, " lc rgb '#BBBBBB' notitle"));
  }
  return curves;
}

}  // namespace

void DrawBands(Figure& figure, const BandPicture& picture) {
  const pb::Bands& bands = picture.bands;
  Rows lines;
  std::vector<Mark> marks;
  for (int band = 0; band < bands.points(0).energies_size(); ++band) {
    for (const auto& point : bands.points()) {
      lines.push_back({point.distance(), point.energies(band)});
      if (picture.colour.empty()) continue;
      marks.push_back({point.distance(), point.energies(band), &point.characters(band)});
    }
    lines.emplace_back();
    marks.emplace_back();
  }
  Rows density;
  std::vector<double> sizes;
  for (const auto& point : bands.density_of_states()) {
    density.push_back({point.states(), point.energy()});
    sizes.push_back(point.states());
  }
  // A flat band's peak would hide everything else.
  std::ranges::sort(sizes);
  const double most_states = std::min(1.1 * sizes.back(), 2.5 * sizes[sizes.size() * 97 / 100]);
  const double margin = 0.04 * (density.back()[1] - density.front()[1]);
  const std::string level = absl::StrCat(bands.mu(), " with lines dt 2 lc rgb '#555555' ");
  const auto frame = [&](const std::string& across) {
    figure.Labels(Quoted(across), Verbatim(picture.words.Axis("energy")));
    figure.Range("y", density.front()[1] - margin, density.back()[1] + margin);
  };

  figure.Arrange({.panels = 2, .width = 2.9, .gap = picture.colour.empty() ? 0.95 : 2});
  frame("k");
  PathAxis(figure, CornersOf(bands));
  std::vector<std::string> curves =
      picture.colour.empty() ? std::vector{figure.Data("bands", "distance, energy", lines) +
                                           " with lines" + Colour(1) + "lw 1.5 notitle"}
                             : Coloured(figure, picture, marks, Marks::kLines);
  curves.push_back(level + "notitle");
  figure.Panel("Bands\n" + picture.settings, curves);
  frame("states per cell and energy");
  figure.Range("x", 0, most_states > 0 ? most_states : sizes.back());
  figure.Panel(absl::StrCat("Density of states\nμ = ", picture.words.Energy(bands.mu()),
                            " (dashed), filling ", Pretty(bands.filling())),
               {figure.Data("density", "states, energy", density) + " with lines" + Colour(1) +
                    "lw 1.5 notitle",
                level + "notitle"});
}

void DrawFermiSurface(Figure& figure, const BandPicture& picture) {
  const pb::Bands& bands = picture.bands;
  if (bands.fermi_surface().empty()) {
    throw StatusError(
        Invalid("no band crosses mu = ", bands.mu(), ", so there is no Fermi surface"));
  }
  const int dimension = bands.points(0).k_size();
  std::map<int, Rows> sheets;
  std::vector<Mark> marks;
  for (const auto& point : bands.fermi_surface()) {
    const std::vector<double> k = InPlane(point.k(), dimension);
    if (picture.colour.empty()) sheets[point.band()].push_back(k);
    marks.push_back({k[0], k[1], &point.character()});
  }
  figure.Arrange({.width = 3.2, .height = 3.2, .right = kKeyRoom});
  figure.KeyBeside();
  std::vector<std::string> curves = {Zone(figure, bands)};
  for (const auto& [band, rows] : sheets) {
    curves.push_back(absl::StrCat(figure.Data("sheet", "kx, ky", rows), " with points",
                                  Colour(static_cast<int>(curves.size() % kDistinctPens)),
                                  "pt 7 ps ", dimension == 1 ? 1 : 0.2, " title 'band ", band + 1,
                                  "'"));
  }
  if (!picture.colour.empty()) {
    const auto dots = Coloured(figure, picture, marks, Marks::kDots, dimension == 1 ? 1 : 0.35);
    curves.insert(curves.end(), dots.begin(), dots.end());
  }
  figure.Panel("Fermi surface\n" + picture.settings, curves);
}

void DrawEigenvalueFlow(Figure& figure, const Subject& subject, const Reply& observables) {
  const std::vector<double>& scales = observables.small.at("scales");
  std::vector<std::string> curves;
  for (const std::string& channel : ChannelsOf(observables)) {
    const std::vector<double>& lowest = observables.small.at("eigenvalue/" + channel);
    Rows rows;
    for (size_t i = 0; i < scales.size(); ++i) rows.push_back({scales[i], lowest[i]});
    curves.push_back(absl::StrCat(
        figure.Data("lowest", "scale, eigenvalue", rows), " with linespoints", ChannelPen(channel),
        "lw 1.5 ps 0.6 pointinterval 4 title ", Verbatim(OrderLabel(channel))));
  }
  figure.Arrange({.right = kKeyRoom});
  figure.KeyBeside();
  figure.Labels(Marked(ScaleSymbol(subject.flow.parameters()), subject.words.PerEnergy()),
                Marked("lowest eigenvalue", subject.words.PerEnergy()));
  figure.LogRange("x", scales.back(), scales.front());
  figure.Panel(subject.Title(), curves);
}

void DrawEigenvaluesOverZone(Figure& figure, const Subject& subject, const Reply& order) {
  ZoneMaps maps{.sign_of_peaks = -1};
  for (const std::string& name : ChannelsOf(order))
    maps.panels.push_back(
        {"lowest/" + name, "lowest eigenvalue, " + OrderLabel(name), subject.words.PerEnergy()});
  DrawOverZone(figure, subject, order, maps);
}

void DrawSusceptibilities(Figure& figure, const Subject& subject, const Reply& order) {
  ZoneMaps maps;
  for (const std::string& name : SusceptibilitiesOf(order))
    maps.panels.push_back(
        {"chi/" + name, "susceptibility, " + OrderLabel(name), subject.words.TimesEnergy()});
  DrawOverZone(figure, subject, order, maps);
}

void DrawSusceptibilitiesOnPath(Figure& figure, const Subject& subject, const Reply& order) {
  PathCorners corners;
  for (absl::string_view label : absl::StrSplit(order.legend.at("path_labels"), ',')) {
    corners.emplace_back(label, order.small.at("path/corners").at(corners.size()));
  }
  const std::vector<double>& distances = order.small.at("path/distance");
  const std::vector<std::string> names = SusceptibilitiesOf(order);
  figure.Arrange({.panels = static_cast<int>(names.size()), .width = 2.9});
  for (const std::string& name : names) {
    const std::vector<double>& chi = order.small.at("chi_on_path/" + name);
    Rows rows;
    for (size_t i = 0; i < chi.size(); ++i) rows.push_back({distances[i], chi[i]});
    figure.Labels(Quoted("q, at the points of the mesh"),
                  Marked(OrderLabel(name) + " susceptibility", subject.words.TimesEnergy()));
    PathAxis(figure, corners);
    // No line joins the dots, since nothing is known between them.
    figure.Panel(subject.Title(), {figure.Data("chi", "distance, chi", rows) + " with points" +
                                   ChannelPen(name) + "ps 0.7 notitle"});
  }
}

void DrawGap(Figure& figure, const Subject& subject, const Reply& order) {
  const int dimension = subject.flow.parameters().mesh_size();
  const Rows points = order.RowsOf("gap", dimension + 3);
  if (points.empty())
    throw StatusError(Invalid("flow ", subject.flow.id(), " has no Fermi surface"));
  const bool complex =
      std::ranges::any_of(points, [](const auto& p) { return std::abs(p.back()) > 0.05; });
  const bool vanishes = !complex && std::ranges::all_of(points, [&](const auto& p) {
    return std::abs(p[dimension + 1]) < 1e-6;
  });
  const std::string heading =
      absl::StrCat(subject.mode.empty() ? "The lowest pairing mode" : subject.mode,
                   vanishes ? " vanishes on the Fermi surface" : "");
  figure.Arrange(
      {.panels = complex ? 2 : 1, .width = 3, .height = 3, .gap = 1.9, .right = kColourBarRoom});
  for (int part = 0; part <= static_cast<int>(complex); ++part) {
    Rows rows;
    for (const std::vector<double>& point : points) {
      rows.push_back(InPlane(point, dimension));
      rows.back().push_back(point[dimension + 1 + part]);
    }
    const char* label = !complex ? "gap" : part == 0 ? "gap, real part" : "gap, imaginary part";
    const std::string zone = ZoneOfFlow(figure, "k", order, dimension);
    // Grey dots behind keep the nodes in sight.
    const std::string surface = figure.Data("surface", "kx, ky, gap", rows) +
                                " with points pt 7 ps 0.7 lc rgb '#BBBBBB' notitle";
    const std::string gap =
        Shaded(figure, ColourScale::Diverging(label, 1), rows, Marks::kDots, 0.5);
    figure.Panel(subject.Title(heading),
                 figure.text() ? std::vector{zone, gap} : std::vector{zone, surface, gap});
  }
}

}  // namespace frg::plot
