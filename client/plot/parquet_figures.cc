#include "client/plot/parquet_figures.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "client/plot/style.h"
#include "client/plot/zone_figure.h"

namespace frg::plot {
namespace {

constexpr const char* kGroup = "pictures";

void DrawMaps(Context& context, const Subject& subject, Figure& figure, const char* heading,
              const char* symbol, std::vector<ZoneMaps::Panel> panels) {
  for (ZoneMaps::Panel& panel : panels) panel.array.insert(0, "pictures/");
  DrawOverZone(figure, subject, Derived(context, subject, kGroup),
               {.panels = panels, .heading = heading, .symbol = symbol, .axes = "pictures/"});
}

// The first frequencies, which are those that change with the temperature.
std::string Curve(Figure& figure, const Reply& arrays, const std::string& axis,
                  const std::string& name) {
  constexpr size_t kShown = 6;
  const std::vector<double>& frequencies = arrays.small.at("pictures/" + axis);
  Rows rows;
  for (size_t i = 0; i < std::min(kShown, frequencies.size()); ++i)
    rows.push_back({frequencies[i], arrays.small.at("pictures/" + name)[i]});
  return figure.Data("values", "frequency, value", rows) + " with linespoints";
}

}  // namespace

bool HasFrequencies(const Subject& subject) {
  return std::ranges::count(subject.words.solver().derived(), kGroup) > 0;
}

void DrawDynamicSusceptibilities(Context& context, const Subject& subject, bool by_frequency,
                                 Figure& figure) {
  const std::string unit = subject.words.TimesEnergy();
  std::vector<ZoneMaps::Panel> panels;
  for (const std::string channel : {"spin", "charge", "pairing"})
    panels.push_back({"chi/" + channel, "susceptibility, " + channel, unit});
  if (!by_frequency)
    return DrawMaps(context, subject, figure, "Static susceptibility", "q", panels);
  const Reply arrays = Derived(context, subject, kGroup);
  figure.Arrange({.panels = 3, .width = 2.5});
  for (const std::string channel : {"spin", "charge", "pairing"}) {
    const auto curve = [&](const char* kind, int pen, const char* title) {
      return absl::StrCat(Curve(figure, arrays, "omega", "chi_at_peak/" + channel + kind), Pen(pen),
                          "lw 1.3 ps 0.6 title ", Quoted(title));
    };
    figure.Labels(Marked("Ω", subject.words.PerEnergy()),
                  Marked("susceptibility, " + channel, unit));
    // Beyond its pole the RPA is negative.
    figure.Add("set yrange [0:*]");
    figure.Panel(subject.Title("At the peak's q"),
                 {curve("", 1, "parquet"), curve("_rpa", 0, "RPA"), curve("_bare", 2, "bare")});
  }
}

void DrawSelfEnergy(Context& context, const Subject& subject, bool by_frequency, Figure& figure) {
  if (!by_frequency) {
    return DrawMaps(context, subject, figure, "Self-energy", "k",
                    {{"damping", "−Im Σ(iπT)", subject.words.PerEnergy()},
                     {"weight", "quasiparticle weight Z"}});
  }
  const Reply arrays = Derived(context, subject, kGroup);
  const auto curve = [&](const std::string& spot, int pen) {
    const auto digits = [](std::string* out, double k) { *out += Pretty(k); };
    const std::string k = absl::StrJoin(arrays.small.at("pictures/" + spot + "/k"), ", ", digits);
    return absl::StrCat(Curve(figure, arrays, "nu", spot + "/damping"), Pen(pen),
                        "lw 1.3 ps 0.6 title ", Verbatim("k = (" + k + ")"));
  };
  figure.Arrange({.right = kKeyRoom});
  figure.KeyBeside();
  figure.Labels(Marked("ν", subject.words.PerEnergy()),
                Marked("−Im Σ(iν)", subject.words.PerEnergy()));
  figure.Add("set xrange [0:*]; set yrange [0:*]");
  figure.Panel(subject.Title("Most and least damped at the Fermi level"),
               {curve("hot", 0), curve("cold", 1)});
}

void DrawSpectralWeight(Context& context, const Subject& subject, Figure& figure) {
  DrawMaps(context, subject, figure, "Interacting Fermi surface", "k",
           {{"fermi_surface", "−Im G(iπT) / π", subject.words.TimesEnergy()}});
}

}  // namespace frg::plot
