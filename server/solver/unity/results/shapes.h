// What an eigenvector looks like, for pictures. Vectors are over the layout's bonds, as in bonds.h.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "server/orders/wave.h"
#include "server/solver/unity/equation/layout.h"
#include "server/system/bands.h"

namespace frg::unity {

// That of a pairing eigenvector at q = 0, as in orders/gap.h.
std::vector<Complex> GapOnFermiSurface(const Model& model, const Layout& layout,
                                       const Eigen::VectorXcd& vector,
                                       const std::vector<FermiPoint>& points);

// The order parameter between two orbitals, or on one.
struct PatternPiece {
  int from, to;                // orbitals of the layout's lattice
  Eigen::Vector3d start, end;  // Cartesian, in units of the shortest lattice vector
  // Of a pair, or of <c+_from c_to>, whose real part is a density or a bond's strength, and whose
  // imaginary part is a current.
  Complex amplitude;
};

// A mode's first part on the bonds that start in `cells`, each once. The largest size is 1. With
// spin-orbit coupling it is the component along the Pauli matrix that has the most weight.
std::vector<PatternPiece> PatternOnLattice(const Layout& layout, orders::Wave mode,
                                           const Mesh& cells);

}  // namespace frg::unity
