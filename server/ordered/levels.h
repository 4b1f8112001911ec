// The gap of a mean-field Hamiltonian, and the Chern number of its levels below mu.
#pragma once

#include <optional>
#include <vector>

#include "server/ordered/fields.h"

namespace frg::ordered {

// From the highest filled level to the lowest empty one. It is 0 if a level crosses mu, or if the
// gap is below `resolution`, as at a node. The search starts from the best of `points`.
double GapOf(const MeanField& field, const Series::Terms& hamiltonian,
             const std::vector<Eigen::Vector3d>& points, double resolution);

// In two dimensions, for k in the supercell's zone. Nothing if the `gap` is too small to resolve.
std::optional<int> ChernNumberOf(const MeanField& field, const Series::Terms& hamiltonian,
                                 double gap);

}  // namespace frg::ordered
