// The one-loop flow of the vertex, with sums over all patches n:
//
//   dV(1,2,3)/dl = PP + CR + DI
//   PP = - sum Lpp(k1 + k2, n) V(1,2,n) V(n,m,3)                            m = F(1,2,n)
//   CR = + sum Lph(k2 - k3, n) V(1,m,n) V(n,2,3)                            m = F(n,2,3)
//   DI = + sum Lph(k1 - k3, n) [-2 V(1,n,3) V(m,2,n) + V(1,n,m) V(m,2,n) + V(1,n,3) V(2,m,n)]
//                                                                           m = F(n,1,3)
//
// F(a,b,c) is the patch of k_a + k_b - k_c. In each term one outer index appears in one factor
// only, so for a fixed pair of the other two the sum is "scalar times row". By symmetry the pair's
// first index and the row's n can both be brought into the wedge: N^4 / 2 multiply-adds in all, on
// three arrays of N^3 / 8 numbers.
#pragma once

#include "server/physics/band_tables.h"

namespace frg {

// Which diagrams to sum. Single ones have closed forms.
struct Diagrams {
  bool particle_particle = true;
  bool crossed = true;
  bool direct = true;
};

class VertexEquation {
 public:
  explicit VertexEquation(const BandTables& tables, Diagrams diagrams = {});

  // Both arrays are wedges in slot order.
  void Evaluate(const Loops& loops, const float* vertex, float* slope);

  // V(x, m, n) as [n in the wedge][m][x], for the vertex last evaluated.
  const float* rows_over_first() const { return over_first_.data(); }

 private:
  struct Tile;

  void Transpose(const float* vertex, int w);
  void SumParticleParticle(const Tile& tile, const Loops& loops, const float* vertex,
                           float* slope) const;
  void SumParticleHole(const Tile& tile, const Loops& loops, const float* vertex);
  void Collect(int w, float* slope) const;

  const BandTables& tables_;
  Diagrams diagrams_;
  int n_;
  Floats over_first_;   // [n][m][x] = V(x, m, n)
  Floats over_second_;  // [n][m][x] = V(m, x, n)
  Floats crossed_;      // [a][b][x] = CR(x, a, b)
  Floats direct_;       // [a][b][x] = DI(a, x, b)
};

}  // namespace frg
