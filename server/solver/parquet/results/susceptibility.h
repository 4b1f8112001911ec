// Susceptibilities between the densities, or the on-site pairs, of the orbitals:
//
//   chi(q, Omega) = P - P w P = (1 + P U)^-1 P,
//
// half of it for S^z, twice it for the charge, and itself for pairs. The free bands' P0 in the
// place of P gives the RPA, and with U = 0 too the bare one.
#pragma once

#include "server/solver/parquet/equation/torus.h"

namespace frg::parquet {

// In orbitals. `polarisation` is as in LadderResult.
Eigen::MatrixXcd Susceptibility(const Torus& torus, int channel, int star,
                                const Matrix& polarisation, bool is_screened = true);

// Of the Hermitian part.
double LargestEigenvalue(const Eigen::MatrixXcd& matrix);

struct Peak {
  double height;  // the largest eigenvalue over all q
  int star;
  // xi in chi = height / (1 + xi^2 |q - Q|^2), from the nearest points of the mesh, in units of the
  // shortest lattice vector.
  double correlation_length;
};

Peak FindPeak(const Torus& torus, int channel, const Matrix& polarisation);

}  // namespace frg::parquet
