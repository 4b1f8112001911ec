// The propagator along one line of the zone, exactly. At fixed k_2 and k_3 the lattice is a chain
// along its first vector, and g(x) = <x|(i w + mu - h)^-1|0> is a matrix in orbitals. Away from the
// source it obeys a recurrence, and so is a sum of decaying modes:
//
//   g(+-x) = sum over j of A_j z_j^(x - start),    |z_j| < 1,  x >= start,
//
// with other modes on either side. Cyclic reduction of the chain gives the recurrence in about
// log2(velocity / w) steps, and the z_j are the eigenvalues of its companion matrix.
#pragma once

#include <Eigen/Core>
#include <array>
#include <vector>

#include "server/system/model.h"

namespace frg::unity {

// Matrices in orbitals are columns here, with their own columns one after the other.
struct Line {
  struct Side {
    int start;
    Eigen::MatrixXcd near;        // g at the distances below `start`
    Eigen::VectorXcd ratios;      // z_j
    Eigen::MatrixXcd amplitudes;  // A_j
  };

  std::array<Side, 2> sides;  // towards positive x, and negative
  double size;                // |g(0)|, which peaks where the line touches the Fermi surface
};

// In the solver's units, |g(0)| exceeds this only where a band is slow at mu: where the line
// touches the Fermi surface, or everywhere if the band is flat.
inline constexpr double kUsualLineSize = 4;

// Of the longest hopping, by direction.
Cell HoppingReach(const Model& model);

// The line at -k, if time reversal with that U is a symmetry: g(x; -k) = U g(-x; k)^T U+.
Line Reversed(const Line& line, const Eigen::MatrixXcd& unitary);

// Solves lines at one complex energy i w + mu, to a relative `tolerance`. Throws StatusError.
std::vector<Line> SolveLines(const Model& model, Complex energy, double tolerance,
                             const std::vector<Eigen::Vector3d>& transverse);

}  // namespace frg::unity
