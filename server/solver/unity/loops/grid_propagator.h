// The propagator of a BandGrid in real space, on a window of cells R around the origin:
//
//   G(R) = mean over the grid of exp(-2 pi i k.R) times the sum over bands of u u+ g,
//
// where a sharp state's g is its mean over the cell. It is kept as the two parts that come from the
// real and the imaginary part of g.
#pragma once

#include "server/numerics/arrays.h"
#include "server/solver/unity/loops/band_grid.h"

namespace frg::unity {

class GridPropagator {
 public:
  // The window reaches `half` cells to either side. Without `means`, all g are those at the
  // centres. Real hoppings give real parts. Throws StatusError.
  GridPropagator(const BandGrid& grid, const Lattice& lattice, double frequency,
                 const CellMeans* means, Cell half, bool is_real);

  // One real array over the window, at its origin. `source` is 0 for the real part of g and 1 for
  // the imaginary, and `part` is the same for the result. Reads may run 16 floats past the window.
  const float* Plane(int from, int to, int source, int part) const {
    return &planes_[Index(from, to, source, part) * window_.size() + window_.size() / 2];
  }
  // From a plane's origin.
  int Offset(Cell cell) const { return window_.Index(cell + half_) - window_.size() / 2; }

 private:
  size_t Index(int from, int to, int source, int part) const {
    return ((from * orbitals_ + to) * 2 + source) * parts_ + part;
  }

  int orbitals_, parts_;
  Cell half_;
  Mesh window_;
  Floats planes_;
};

}  // namespace frg::unity
