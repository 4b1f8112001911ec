#include "client/plot/pattern_figure.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <map>
#include <numbers>

#include "client/plot/frames.h"
#include "client/plot/style.h"

namespace frg::plot {
namespace {

constexpr double kVisible = 0.05;  // of the largest amplitude

using Place = std::complex<double>;  // x + i y

struct Piece {
  Place from, to;
  std::complex<double> amplitude;
  std::vector<double> spin;
};

// Atoms that share a position, as the legs of a ladder do, are drawn side by side.
std::vector<Piece> PiecesIn(const Reply& arrays, const std::string& name, int dimension) {
  const Rows rows = arrays.RowsOf(name, 2 * dimension + 2);
  const Rows spins = arrays.RowsOf(name + "_spins", 3);
  const Rows layers = arrays.RowsOf(name + "_layers", 2);
  const Place aside = dimension == 1 ? Place(0, 1) : Place(0.3, 0.2);
  constexpr double kInPlane = 0.02;
  const double plane = dimension == 3 ? rows.at(0)[2] : 0;  // the height of the first site
  std::vector<Piece> pieces;
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::vector<double>& row = rows[i];
    if (dimension == 3 && std::abs(row[2] - plane) + std::abs(row[5] - plane) > kInPlane) continue;
    const auto place = [&](int end) {
      const std::vector<double> xy = InPlane(row, dimension, end * dimension);
      return Place(xy[0], xy[1]) + layers[i][end] * aside;
    };
    pieces.push_back({place(0), place(1), {row[2 * dimension], row[2 * dimension + 1]}, spins[i]});
  }
  // Where orbitals share a site, the largest amplitude is drawn last.
  std::ranges::stable_sort(pieces, {},
                           [](const Piece& piece) { return std::abs(piece.amplitude); });
  return pieces;
}

std::vector<double> Arrow(Place middle, Place along) {
  const Place tail = middle - along / 2.0;
  return {tail.real(), tail.imag(), along.real(), along.imag()};
}

class PatternDrawing {
 public:
  PatternDrawing(const std::vector<Piece>& pieces, bool of_pairs) {
    const auto any = [&](const auto& size) {
      return std::ranges::any_of(pieces,
                                 [&](const Piece& piece) { return size(piece) > kVisible; });
    };
    const bool has_phases =
        of_pairs && any([](const Piece& p) { return std::abs(p.amplitude.imag()); });
    const bool has_spins = any(
        [](const Piece& p) { return IsSite(p) ? std::hypot(p.spin[0], p.spin[1], p.spin[2]) : 0; });
    if (has_phases) scale_ = {ColourScale::kCyclic, "phase / π", -1, 1};
    if (has_spins) scale_.label = "spin along z";
    double nearest = INFINITY;
    for (const Piece& piece : pieces) {
      const Place along = piece.to - piece.from;
      const double value = has_phases  ? std::arg(piece.amplitude) / std::numbers::pi
                           : has_spins ? piece.spin[2]
                                       : piece.amplitude.real();
      const bool is_visible =
          has_phases ? std::abs(piece.amplitude) > kVisible : std::abs(value) > kVisible;
      if (IsSite(piece)) {
        sites_.push_back({piece.from.real(), piece.from.imag(), value});
        if (is_visible || !has_phases) coloured_.push_back(sites_.back());
        const double apart = std::abs(piece.from - Place(sites_[0][0], sites_[0][1]));
        if (apart > 1e-9) nearest = std::min(nearest, apart);
        continue;
      }
      if (is_visible)
        bonds_.push_back({piece.from.real(), piece.from.imag(), along.real(), along.imag(), value});
      // As long as the current is strong.
      if (!of_pairs && !has_spins && std::abs(piece.amplitude.imag()) > kVisible)
        currents_.push_back(Arrow(piece.from + along / 2.0, 0.7 * piece.amplitude.imag() * along));
    }
    if (std::isinf(nearest)) nearest = 1;
    for (const Piece& piece : pieces) {
      const Place spin(piece.spin[0], piece.spin[1]);
      if (IsSite(piece) && std::abs(spin) > kVisible)
        spins_.push_back(Arrow(piece.from, 0.85 * nearest * spin));
    }
  }

  // With equal units along x and y.
  void Frame(Figure& figure, int panels) const {
    std::array<double, 2> lengths{};
    for (const int axis : {0, 1}) {
      const auto [first, last] =
          std::ranges::minmax_element(sites_, {}, [&](const auto& site) { return site[axis]; });
      const double low = (*first)[axis] - 0.5;
      const double high = (*last)[axis] + 0.5;
      // A chain still needs room for its colour bar.
      const double extra = axis == 0 ? 0 : std::max(0.0, lengths[0] / 2 - (high - low)) / 2;
      figure.Range(axis == 0 ? "x" : "y", low - extra, high + extra);
      lengths.at(axis) = high - low + 2 * extra;
    }
    const double inches = 3.6 / std::max(lengths[0], lengths[1]);
    figure.Arrange({panels, inches * lengths[0], inches * lengths[1], 1.9, kColourBarRoom});
    figure.Labels(Quoted("x"), Quoted("y"));
  }

  std::vector<std::string> Curves(Figure& figure) const {
    constexpr const char* kArrows =
        " with vectors head filled size screen 0.012, 25 fixed lw 1.2 lc rgb '#000000' notitle";
    std::vector<std::string> curves;
    const auto add = [&](const char* name, const char* columns, const Rows& rows,
                         const char* style) {
      if (!rows.empty()) curves.push_back(figure.Data(name, columns, rows) + style);
    };
    if (!figure.text()) {
      add("bonds", "x, y, dx, dy, value", bonds_, " with vectors nohead lw 4 lc palette notitle");
      add("sites", "x, y, value", sites_, " with points pt 7 ps 1.3 lc rgb '#777777' notitle");
    }
    // The colour bar needs some point.
    curves.push_back(Shaded(figure, scale_,
                            coloured_.empty() ? Rows{{sites_[0][0], sites_[0][1], 0}} : coloured_,
                            Marks::kDots, coloured_.empty() ? 0 : 1.1));
    add("currents", "x, y, dx, dy", currents_, kArrows);
    add("spins", "x, y, dx, dy", spins_, kArrows);
    return curves;
  }

 private:
  static bool IsSite(const Piece& piece) { return std::abs(piece.to - piece.from) < 1e-9; }

  ColourScale scale_ = ColourScale::Diverging("amplitude", 1);
  Rows sites_, coloured_, bonds_, currents_, spins_;
};

}  // namespace

void DrawPatterns(Figure& figure, const Reply& arrays, int dimension,
                  const std::vector<PatternPanel>& panels) {
  for (const PatternPanel& panel : panels) {
    const PatternDrawing drawing(PiecesIn(arrays, panel.array, dimension), panel.of_pairs);
    drawing.Frame(figure, static_cast<int>(panels.size()));
    figure.Panel(panel.title, drawing.Curves(figure));
  }
}

}  // namespace frg::plot
