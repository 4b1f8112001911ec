// Cuts the zone into boxes that are small where a level comes close to mu.
#pragma once

#include <vector>

#include "server/ordered/fields.h"

namespace frg::ordered {

struct Box {
  Eigen::Vector3d centre, size;  // in the supercell's reciprocal vectors
};

// Ascending, and measured from mu.
Eigen::VectorXd LevelsAt(const MeanField& field, const Series::Terms& hamiltonian,
                         const Eigen::Vector3d& k);

// Across a box a level changes by at most `coarseness` times the distance from mu of the nearest
// one, or times `resolution` if that is larger. Empty if that would take more than `most` boxes.
std::vector<Box> CutZone(const MeanField& field, const Series::Terms& hamiltonian,
                         double coarseness, double resolution, size_t most);

}  // namespace frg::ordered
