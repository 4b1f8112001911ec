// A basis of bond vectors in which all W(q) and loops fall into blocks, real ones if possible.
//
// Let a bond's phase refer to its midpoint m: W~(q)[b,c] = exp(2 pi i q.(m_c - m_b)) W(q)[b,c].
// Three symmetries then act alike at every q:
//
// - Reversing each bond, which for particle-hole pairs must come with time reversal. It splits
//   singlets from triplets, and bond strengths from currents.
// - A translation by half a lattice vector, such as the glide of FeSe. It splits the two wave
//   vectors of the smaller cell that fold onto q.
// - Time reversal with inversion, J. It is antiunitary, so W~ is real between vectors that
//   it keeps.
//
// Each is used only if it permutes the bonds with factors of 1, -1, i or -i, which leaves the basis
// no free phase. Each makes a product 4 times cheaper.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "server/solver/unity/equation/bonds.h"

namespace frg::unity {

// A Hermitian matrix is stored as its entries: the real parts of the lower triangle by rows, and
// then, unless it is real, the imaginary parts below the diagonal.
struct Block {
  int size() const { return static_cast<int>(basis.size()); }
  int entries() const { return is_real ? size() * (size() + 1) / 2 : size() * size(); }
  static int RealPart(int row, int column) { return row * (row + 1) / 2 + column; }
  int ImaginaryPart(int row, int column) const {
    return RealPart(size(), 0) + RealPart(row - 1, column);
  }

  // Calls visit(entry, row, column, unit), where unit is 1 for a real part and i for an imaginary.
  template <typename Visit>
  void ForEachEntry(const Visit& visit) const {
    for (int row = 0; row < size(); ++row) {
      for (int column = 0; column <= row; ++column) {
        visit(RealPart(row, column), row, column, Complex(1));
      }
    }
    for (int row = 1; !is_real && row < size(); ++row) {
      for (int column = 0; column < row; ++column) {
        visit(ImaginaryPart(row, column), row, column, Complex(0, 1));
      }
    }
  }

  std::vector<SparseVector> basis;
  bool is_real;
  int first_entry;  // among those of all blocks
};

// With spin-orbit coupling, pairs of particles have only the odd blocks. `translation` may be null.
std::vector<Block> FindBlocks(const BondSet& bonds, const std::vector<BondOperation>& operations,
                              const BondOperation* translation, Pair pair, bool spin_orbit);

// In units of the lattice vectors. Positions are first made exactly symmetric under J.
std::vector<Eigen::Vector3d> Midpoints(const Lattice& lattice, const BondSet& bonds,
                                       const std::vector<BondOperation>& operations);

// Null if there is none.
const BondOperation* TimeReversal(const std::vector<BondOperation>& operations);

}  // namespace frg::unity
