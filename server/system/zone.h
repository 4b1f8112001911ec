// The Brillouin zone.
#pragma once

#include <Eigen/Core>
#include <string>
#include <vector>

#include "server/system/lattice.h"

namespace frg {

// As columns, in Cartesian components, with a_i . b_j = 2 pi delta_ij.
Eigen::Matrix3d ReciprocalVectors(const Lattice& lattice);

// The image of `k` that is nearest to Gamma.
Eigen::Vector3d IntoFirstZone(const Lattice& lattice, const Eigen::Vector3d& k);

// The corners of the first zone, anticlockwise and in Cartesian components. In three dimensions it
// is the section that the first two reciprocal vectors span, and in one the two ends.
std::vector<Eigen::Vector3d> ZoneOutline(const Lattice& lattice);

// The nearest cells, and the next nearest for as long as they lead into further directions. They do
// not depend on the choice of lattice vectors.
// `across` projects on the Cartesian directions in which none may lie.
std::vector<Cell> NeighbouringCells(const Lattice& lattice,
                                    const Eigen::Matrix3d& across = Eigen::Matrix3d::Zero());

enum class LatticeKind {
  kChain,
  kSquare,
  kRectangular,
  kHexagonal,
  kOblique,
  kCubic,
  kFaceCentred,
  kBodyCentred,
  kTetragonal,
  kStackedHexagonal,
  kOther,
};

// The kind of the lattice vectors as they are written, whatever the orbitals.
LatticeKind KindOf(const Lattice& lattice);

struct PathPoint {
  Eigen::Vector3d k;
  double distance;    // from the start, in inverse units of the lattice vectors' components
  std::string label;  // of a corner, such as "G" for Gamma; empty between corners
};

// The usual path through the points of high symmetry, in about `points` even steps.
std::vector<PathPoint> HighSymmetryPath(const Lattice& lattice, int points = 200);

// The corners of that path alone.
std::vector<PathPoint> PathCorners(const Lattice& lattice);

// Those corners, and then the same with primed labels in the zone about `centre`.
std::vector<PathPoint> PathCornersOnTo(const Lattice& lattice, const Eigen::Vector3d& centre);

// The points of `mesh` that lie on a path, without labels. A corner need not be one of them.
std::vector<PathPoint> MeshPointsOnPath(const std::vector<PathPoint>& corners, const Mesh& mesh);

}  // namespace frg
