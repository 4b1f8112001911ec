// Invariants of the filled levels of a gapped Hamiltonian, from Wilson loops.
//
// The loop W(k1) is the product of the filled states' overlaps along the second direction. The
// Chern number is the winding of det W. With time reversal the phases of W pair up at k1 = 0 and
// 1/2, and Z2 says whether the pairs change partners in between (Yu et al., Phys. Rev. B 84,
// 075119).
#pragma once

#include <optional>

#include "server/ordered/mean_field.h"

namespace frg::ordered {

struct GappedState {
  const MeanField& field;
  const Hamiltonian& hamiltonian;
  double amplitude, gap;
};

// Of the Hamiltonian's own rows, in two dimensions. Nothing if the loops cannot be followed.
std::optional<int> ChernNumberOf(const GappedState& state);

// For rows with spin that keep time reversal about k = 0. In three dimensions, the strong index.
std::optional<int> Z2Of(const GappedState& state);

}  // namespace frg::ordered
