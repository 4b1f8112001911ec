// The colours and symbols that all figures share. The colours suit colour-blind readers.
#pragma once

#include <map>
#include <set>
#include <string>

#include "absl/types/span.h"
#include "client/plot/figure.h"
#include "client/plot/words.h"

namespace frg::plot {

// Room beside a frame, in inches.
inline constexpr double kColourBarRoom = 1.1;
inline constexpr double kKeyRoom = 1.9;

// A short name, such as "d-wave SC".
std::string OrderLabel(const std::string& order);

// So many pens have colours that are easy to tell apart.
inline constexpr int kDistinctPens = 10;

// The colour and symbol of the n-th curve, or those that an order has in every figure.
std::string Pen(int n, bool open = false);
std::string Colour(int n);
std::string OrderPen(const std::string& order, bool open = false);
std::string ChannelPen(const std::string& channel);
// A pen for each order of one figure. An order has its own, unless the colour resembles that of a
// commoner order in the figure.
std::map<std::string, int> PensFor(const std::set<std::string>& orders);

struct ColourScale {
  // Blue through white at zero to red.
  static ColourScale Diverging(const std::string& label, double limit,
                               const std::string& plain = "");

  enum Kind { kDiverging, kSequential, kLogarithmic, kCyclic } kind;
  std::string label;
  double low, high;
  std::string plain;  // goes on from `label`, and may come from outside
};

enum class Marks {
  kImage,  // an even grid, row by row; NaN leaves a cell empty
  kBoxes,  // rows go on with left, right, bottom, top
  kDots,
  kLines,  // an empty row breaks the line
};

// Returns the curve that shows rows (x, y, value) in colour, or in a terminal as characters.
std::string Shaded(Figure& figure, const ColourScale& scale, Rows rows, Marks marks,
                   double dot_size = 0.9);

// A polygon's corners (x, y), and its value.
struct Area {
  Rows corners;
  double value;
};
std::string Filled(Figure& figure, const ColourScale& scale, const std::vector<Area>& areas);

// The colours of the first pens in these proportions, as gnuplot's 0xRRGGBB.
int Blend(absl::Span<const float> shares);

}  // namespace frg::plot
