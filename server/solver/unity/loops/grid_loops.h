// The loops of loop_sums.h for many orbitals or long hoppings, where lines are slow. In bands, a
// loop between the bonds b and c is
//
//   L(q)[b,c] = +- w / pi  times the mean over k of the sum over m, n of
//               f_b conj(f_c) Re(g_m g_n),
//
// where f_b holds the eigenvectors of the bands m and n on the bond's two orbitals, and its phase.
// On a BandGrid f is constant in each cell, and the cell's mean of g_m g_n has two parts:
//
// - The product of the two means. Its sum over k is a product of propagators in real space
//   (grid_propagator.h), which gives all q at once.
// - Their covariance, which counts only where both states are sharp. For most q those are few.
//
// So neither the time nor the error grows as w falls. The error is of second order in a cell's
// size.
#pragma once

#include <array>
#include <vector>

#include "server/solver/unity/equation/layout.h"
#include "server/solver/unity/loops/band_grid.h"
#include "server/solver/unity/parameters.h"

namespace frg::unity {

// Whether this is the way to sum the model's loops.
bool PrefersGrid(const Model& model, double accuracy);

// A multiple of the mesh and of its followers', so that each q takes a cell to a cell and all have
// the same error. `extent` is that of the bonds.
Mesh GridFor(const Parameters& parameters, Cell extent);

class GridLoops {
 public:
  // `layout` must outlive it. Throws StatusError, as Sum does.
  GridLoops(const Model& model, double mu, const Layout& layout, Mesh cells,
            const Resolution& resolution);

  // As PoleLoops::values. The propagator has decayed within `span` cells. The result does not
  // depend on the thread count.
  Floats Sum(double frequency, Cell span) const;

  size_t bytes() const { return grid_.bytes(); }

 private:
  // The entries of a loop from which Layout::Store gets all others.
  struct Needed {
    std::vector<int> rows;                     // bonds
    std::vector<std::pair<int, int>> entries;  // an index into `rows`, and a bond
  };
  using Sums = std::array<Eigen::MatrixXcf, 2>;  // by Pair, needed entry and star

  Needed NeededEntries(Pair pair) const;
  Sums ProductsOfMeans(double frequency, const CellMeans* means, Cell span) const;
  void AddCovariances(const CellMeans& means, Pair pair, int star, Sums& sums) const;

  const Layout& layout_;
  bool is_real_;
  BandGrid grid_;
  std::array<Needed, 2> needed_;
  std::vector<int> cell_of_;  // by bond, the index of its cell among those of all bonds
  Eigen::MatrixXcf phases_;   // exp(2 pi i k.cell), by that index and by sharp state
};

}  // namespace frg::unity
