// Dyson's equation at a fixed filling, and the static part of the self-energy:
//
//   G(k, nu) = (i nu + mu - h(k) - Sigma(k, nu))^-1,         rho(x,y) = <c+_y c_x>,
//   Sigma(3,1) = sum [2 V(1,2,3,4) - V(1,2,4,3)] rho(2,4).
//
// rho is the Fermi function of h and the static part, plus the sum over nu of what G has beyond
// that, which falls like 1 / nu^3. In a gap of more than 20 T the filling no longer tells where mu
// is, and so mu is that of h and the static part alone.
#pragma once

#include <array>

#include "server/solver/parquet/equation/torus.h"
#include "server/solver/parquet/frequencies/grids.h"

namespace frg::parquet {

// A self-energy has its columns at the stars. Its rows are the dynamic part at each positive
// fermionic node, and then the static part.
inline Matrix NoSelfEnergy(const Torus& torus, const Grids& grids) {
  return Matrix::Zero(grids.fermionic.size() + 1, torus.Column(0, 0, torus.stars()));
}

struct Propagator {
  Propagator(const Torus& torus, const Grids& grids, const Matrix& self_energy, double filling);

  const Matrix& forward() const { return first_leg[kParticleParticle]; }

  double mu;
  bool is_in_gap;
  Matrix at_stars;  // a row for each slot, and then one for rho
  // By Pair: G(s) and G(-s) between cells, with a row for each slot.
  std::array<Matrix, 2> first_leg;
  Matrix density;  // rho between cells, as one row
};

// At the stars, as one row.
Matrix StaticSelfEnergy(const Torus& torus, const Matrix& density);

// The matrix in orbitals that one row of an array has at a star or a point.
Eigen::MatrixXcd InOrbitals(const Torus& torus, const Matrix& array, Eigen::Index row, int point);

}  // namespace frg::parquet
