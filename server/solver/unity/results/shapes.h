// What an eigenvector looks like, for pictures. Vectors are over the layout's bonds, as in bonds.h.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "server/orders/drawing.h"
#include "server/solver/unity/equation/layout.h"
#include "server/system/bands.h"

namespace frg::unity {

// That of a pairing eigenvector at q = 0, as in orders/gap.h.
std::vector<Complex> GapOnFermiSurface(const Model& model, const Layout& layout,
                                       const Eigen::VectorXcd& vector,
                                       const std::vector<FermiPoint>& points);

// A mode's first part. A wave of spins that is not its own adjoint is shown as a spiral.
std::vector<orders::PatternPiece> PatternOnLattice(const Model& model, const Layout& layout,
                                                   orders::Wave mode, bool is_spin,
                                                   const Mesh& cells);

}  // namespace frg::unity
