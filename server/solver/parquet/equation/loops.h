// The two things that take a propagator at one Omega. The loops between bonds (a,b) and (c,d) are
//
//   Lpp(s) = T G(a,c; s) G(b,d; Omega - s),         Lph(s) = -T G(a,c; -s) G(d,b; Omega - s),
//
// and a channel's Z (ladder.h) is closed into a self-energy by a sum over all Omega:
//
//   pp:  Sigma(a,c; s)         += T Z[(a,b),(c,d)](s) G(d,b; Omega - s)
//   ph:  Sigma(d,b; Omega - s) += T Z[(a,b),(c,d)](s) G(c,a; -s).
//
// All are products between cells. Arrays of pairs have a row for each node of the line, and a
// column for each (row bond, column bond, point), with the first fastest.
#pragma once

#include <vector>

#include "server/solver/parquet/equation/propagator.h"

namespace frg::parquet {

class Loops {
 public:
  Loops(const Grids& grids, int line);

  // At all q, and times the nodes' weights. The row of the infinite node holds P0, the sum over all
  // s, which is more accurate than that of the other rows.
  Matrix At(const Torus& torus, const Propagator& g, Pair pair) const;

  // The same for pairs at q = 0 alone.
  Matrix AtRest(const Torus& torus, const Propagator& g) const;

  // P0 alone, as a matrix in bonds for each star, side by side.
  Matrix Summed(const Torus& torus, const Propagator& g, Pair pair) const;

  // This line's part of the self-energy between cells, from Z between cells. It has a row for each
  // slot. The lines of negative Omega give the adjoint at the opposite frequency.
  Matrix Close(const Torus& torus, const Propagator& g, Pair pair, const Matrix& z) const;

 private:
  struct Closing {
    int slot;                 // of Sigma
    std::array<int, 2> node;  // of Z, by Pair
  };

  void FindClosings(const Grids& grids, int line);
  // Between cells. Those beyond the first `points` are added to that many.
  Matrix InCells(const Torus& torus, const Propagator& g, Pair pair, int points) const;

  int size_;  // of the line
  // From the slots of G to the two legs. The last rows of `second_` pair with those slots to P0.
  Matrix first_, second_;
  std::vector<Closing> closings_;
  Matrix closers_;  // from the slots of G to the factor on Z, for each of those
};

}  // namespace frg::parquet
