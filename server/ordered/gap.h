// The gap of a mean-field Hamiltonian, or where it has none.
#pragma once

#include <vector>

#include "server/ordered/mean_field.h"

namespace frg::ordered {

struct Gap {
  double size = 0;                     // from the highest filled level to the lowest empty one
  const char* spectrum;                // as in OrderedState
  std::vector<Eigen::Vector3d> nodes;  // in two dimensions, and in the supercell's zone
};

// A gap below a thousandth of the state's `amplitude` counts as none.
Gap GapOf(const MeanField& field, const Hamiltonian& hamiltonian, double amplitude);

// Of the gap above that many levels, from mu and roughly. It is 0 if they overlap with the next.
double MiddleOfGap(const MeanField& field, const Hamiltonian& hamiltonian, int filled,
                   double amplitude);

}  // namespace frg::ordered
