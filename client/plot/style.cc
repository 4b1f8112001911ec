#include "client/plot/style.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/numbers.h"

namespace frg::plot {
namespace {

struct OrderStyle {
  const char* order;
  const char* label;
  const char* colour;
  int symbol;  // gnuplot's; the open form of a filled one precedes it
};

// Okabe and Ito's colours, then some of Tol's. The last entry serves all other names.
constexpr std::array<OrderStyle, 19> kOrderStyles = {{
    {"af", "AF", "#D55E00", 7},
    {"sc_d", "d-wave SC", "#0072B2", 5},
    {"fm", "FM", "#009E73", 9},
    {"cdw", "CDW", "#E69F00", 13},
    {"sc_p", "p-wave SC", "#CC79A7", 15},
    {"sc_s", "s-wave SC", "#56B4E9", 11},
    {"pomeranchuk", "Pomeranchuk", "#332288", 13},
    {"ddw", "d-density wave", "#882255", 9},
    {"phase_separation", "phase separation", "#999933", 5},
    {"sc_dxy", "dxy-wave SC", "#DDCC77", 7},
    {"sc_g", "g-wave SC", "#004949", 15},
    {"incommensurate af", "incommensurate AF", "#F4B183", 6},
    {"incommensurate fm", "incommensurate FM", "#99DDC0", 8},
    {"incommensurate cdw", "incommensurate CDW", "#F0E442", 12},
    {"sdw", "SDW", "#8C2D04", 15},
    {"incommensurate sdw", "incommensurate SDW", "#B5651D", 14},
    {"unresolved", "unresolved", "#222222", 2},
    {"none", "no divergence", "#BBBBBB", 11},
    {"", "", "#AA4499", 7},
}};

int StyleIndex(const std::string& order) {
  int index = 0;
  while (index + 1 < std::ssize(kOrderStyles) && kOrderStyles[index].order != order) ++index;
  return index;
}

std::array<double, 3> RgbOf(int pen) {
  const int rgb = std::stoi(kOrderStyles.at(pen).colour + 1, nullptr, 16);
  return {(rgb >> 16) / 255.0, (rgb >> 8 & 255) / 255.0, (rgb & 255) / 255.0};
}

// The distance in brightness, blue against yellow, and red against green. The last counts least,
// since colour-blind readers miss it.
double Contrast(int pen, int other) {
  const auto [r, g, b] = [&] {
    std::array<double, 3> difference = RgbOf(pen);
    std::ranges::transform(difference, RgbOf(other), difference.begin(), std::minus());
    return difference;
  }();
  return std::hypot(0.3 * r + 0.59 * g + 0.11 * b, 0.6 * ((r + g) / 2 - b), 0.3 * (r - g));
}

// ColorBrewer's RdBu, and viridis.
constexpr const char* kDivergingPalette =
    "(0 '#053061', 1 '#2166AC', 2 '#4393C3', 3 '#92C5DE', 4 '#D1E5F0', 5 '#F7F7F7', 6 '#FDDBC7', "
    "7 '#F4A582', 8 '#D6604D', 9 '#B2182B', 10 '#67001F')";
constexpr const char* kSequentialPalette =
    "(0 '#440154', 1 '#472D7B', 2 '#3B528B', 3 '#2C728E', 4 '#21918C', 5 '#28AE80', 6 '#5EC962', "
    "7 '#ADDC30', 8 '#FDE725')";
// Its ends meet, and it has no white, which would hide a line.
constexpr const char* kCyclicPalette =
    "(0 '#332288', 1 '#0072B2', 2 '#56B4E9', 3 '#DDCC77', 4 '#E69F00', 5 '#D55E00', 6 '#882255', "
    "7 '#332288')";

std::string AsCharacters(Figure& figure, const ColourScale& scale, Rows rows) {
  const bool diverging = scale.kind == ColourScale::kDiverging;
  const std::string ramp = diverging ? "W=~-.+o*#" : ".:-=+o*%#";
  const auto level = [&](double v) {
    return scale.kind == ColourScale::kLogarithmic ? std::log(v) : v;
  };
  std::erase(rows, std::vector<double>());
  // Where several cells share a character, the strongest is drawn last.
  std::stable_sort(rows.begin(), rows.end(),
                   [](const auto& a, const auto& b) { return std::abs(a[2]) < std::abs(b[2]); });
  for (std::vector<double>& row : rows) {
    const double share =
        (level(row[2]) - level(scale.low)) / std::max(level(scale.high) - level(scale.low), 1e-300);
    row = {row[0], row[1], row[2],
           1 + std::round(std::clamp(share, 0.0, 1.0) * (std::ssize(ramp) - 1))};
  }
  figure.Add("ramp = ", Quoted(ramp), "; set key below");
  return absl::StrCat(figure.Data("cells", "x, y, value, character", rows),
                      " using 1:2:(ramp[int($4):int($4)]) with labels noenhanced title ",
                      Verbatim(absl::StrCat(scale.label, scale.plain, ": ", Pretty(scale.low), " ",
                                            ramp, " ", Pretty(scale.high))));
}

void ColourBar(Figure& figure, const ColourScale& scale) {
  figure.Add("set palette defined ", scale.kind == ColourScale::kDiverging ? kDivergingPalette
                                     : scale.kind == ColourScale::kCyclic  ? kCyclicPalette
                                                                           : kSequentialPalette);
  figure.Add("set cblabel ", Marked(scale.label, scale.plain), " offset 1, 0");
  if (scale.kind == ColourScale::kLogarithmic) return figure.LogRange("cb", scale.low, scale.high);
  figure.Range("cb", scale.low, scale.high);
}

}  // namespace

std::string OrderLabel(const std::string& order) {
  const OrderStyle& style = kOrderStyles[StyleIndex(order)];
  if (style.order == order) return style.label;
  // Systems have more names, such as sc_f, sc_s_triplet and bond_order.
  std::vector<std::string> words = absl::StrSplit(order, absl::ByAnyChar("_ "));
  const auto sc = std::ranges::find(words, "sc");
  if (sc != words.end() && sc + 1 != words.end()) {
    *sc = *(sc + 1) + "-wave";
    *(sc + 1) = "SC";
  }
  std::ranges::replace(words, "pdw", "PDW");
  return absl::StrJoin(words, " ");
}

std::string Colour(int n) { return absl::StrCat(" lc rgb '", kOrderStyles.at(n).colour, "' "); }

std::string Pen(int n, bool open) {
  return absl::StrCat(Colour(n), "pt ", kOrderStyles.at(n).symbol - (open ? 1 : 0), " ");
}

std::string OrderPen(const std::string& order, bool open) { return Pen(StyleIndex(order), open); }

std::string ChannelPen(const std::string& channel) {
  return OrderPen(channel == "pairing" ? "sc_d" : channel == "charge" ? "cdw" : "af");
}

std::map<std::string, int> PensFor(const std::set<std::string>& orders) {
  constexpr double kEnough = 0.215;  // d-wave SC against FM has a little more
  std::map<std::string, int> pens;
  const auto contrast = [&](int pen) {
    double least = kEnough;
    for (const auto& [order, taken] : pens) least = std::min(least, Contrast(pen, taken));
    return least;
  };
  for (const char* reserved : {kNoOrder, kUnresolved}) {
    if (orders.contains(reserved)) pens[reserved] = StyleIndex(reserved);
  }
  // From the end, where the pens are least likely to be known as another order's.
  std::vector<int> spare;
  for (int pen = 0; const OrderStyle& style : kOrderStyles) {
    if (orders.contains(style.order) && contrast(pen) == kEnough) pens[style.order] = pen;
    if (pen != StyleIndex(kNoOrder) && pen != StyleIndex(kUnresolved))
      spare.insert(spare.begin(), pen);
    ++pen;
  }
  for (const std::string& order : orders) {
    if (!pens.contains(order)) pens.emplace(order, std::ranges::max(spare, {}, contrast));
  }
  return pens;
}

int Blend(absl::Span<const float> shares) {
  int rgb = 0;
  for (const int part : {0, 1, 2}) {
    double sum = 0;
    for (int pen = 0; pen < std::ssize(shares); ++pen) sum += shares[pen] * RgbOf(pen).at(part);
    rgb = rgb << 8 | static_cast<int>(std::lround(255 * sum));
  }
  return rgb;
}

ColourScale ColourScale::Diverging(const std::string& label, double limit,
                                   const std::string& plain) {
  if (limit == 0) limit = 1;
  return {kDiverging, label, -limit, limit, plain};
}

std::string Filled(Figure& figure, const ColourScale& scale, const std::vector<Area>& areas) {
  Rows rows;
  if (figure.text()) {
    for (const Area& area : areas) {
      std::vector<double>& middle = rows.emplace_back(std::vector{0.0, 0.0, area.value});
      for (const std::vector<double>& corner : area.corners) {
        for (const int i : {0, 1})
          middle[i] += corner[i] / static_cast<double>(area.corners.size());
      }
    }
    return AsCharacters(figure, scale, std::move(rows));
  }
  // gnuplot 5.4 fills all polygons of a curve alike, so each shade is a curve of its own.
  const double step = (scale.high - scale.low) / 255;
  std::map<double, Rows> by_shade;
  for (const Area& area : areas) {
    Rows& shade = by_shade[scale.low + step * std::round((area.value - scale.low) / step)];
    for (size_t i = 0; i <= area.corners.size(); ++i) {
      shade.push_back(area.corners[i % area.corners.size()]);
      shade.back().push_back(area.value);
    }
    shade.emplace_back();
  }
  std::vector<std::string> shades;
  for (const auto& [value, shade] : by_shade) {
    shades.push_back(Shortest(value));
    rows.insert(rows.end(), shade.begin(), shade.end());
    rows.emplace_back();
  }
  ColourBar(figure, scale);
  figure.Add("array shades[", shades.size(), "] = [", absl::StrJoin(shades, ", "), "]");
  // The border closes the seams between neighbours.
  return absl::StrCat("for [i = 1:|shades|] ", figure.Data("areas", "x, y, value", rows),
                      " index i - 1 using 1:2 with filledcurves closed fill solid border lw 0.4 "
                      "lc palette cb shades[i] notitle");
}

std::string Shaded(Figure& figure, const ColourScale& scale, Rows rows, Marks marks,
                   double dot_size) {
  if (figure.text()) return AsCharacters(figure, scale, std::move(rows));
  ColourBar(figure, scale);
  if (marks == Marks::kBoxes) {
    return figure.Data("cells", "x, y, value, left, right, bottom, top", rows) +
           " using 1:2:4:5:6:7:3 with boxxyerror fill solid lc palette notitle";
  }
  const std::string data = figure.Data("cells", "x, y, value", rows);
  if (marks == Marks::kLines) return data + " with lines lw 2 lc palette notitle";
  if (marks == Marks::kDots) {
    return absl::StrCat(data, " with points pt 7 ps ", dot_size, " lc palette notitle");
  }
  // Browsers blur an image inside an SVG, which shows if it is coarse.
  const bool as_squares = figure.format() == Format::kSvg && rows.size() < 20'000;
  return data + (as_squares ? " with image pixels notitle" : " with image notitle");
}

}  // namespace frg::plot
