// A function on a mesh of wave vectors, as cells that fill the Brillouin zone.
#pragma once

#include <array>
#include <complex>
#include <vector>

#include "client/plot/figure.h"

namespace frg::plot {

// The plane of the first two reciprocal vectors, in two or three dimensions. Its zone is the
// Wigner-Seitz cell of those two, about the point of the plane that is nearest to Gamma.
class ZonePlane {
 public:
  using Point = std::complex<double>;  // x + i y
  using Polygon = std::vector<Point>;

  // Takes the lattice vectors, and the mesh's points along the first two reciprocal vectors.
  ZonePlane(Rows lattice, std::array<int, 2> mesh);

  // Whether the plane's axes are the Cartesian x and y.
  bool is_horizontal() const { return is_horizontal_; }
  Rows Outline() const;

  // The parts of the zone that are nearest to the mesh's point q, which is in units of the
  // reciprocal vectors. A point on the border has a part at each of its copies.
  std::vector<Rows> CellsOf(const std::vector<double>& q) const;

 private:
  bool is_horizontal_;
  std::array<Point, 3> reciprocal_;  // projected on the plane
  Polygon zone_, cell_;
};

}  // namespace frg::plot
