// The states at the two edges of a wide ribbon, by Lopez Sancho's decimation (J. Phys. F 15, 851).
// Each of its steps doubles the width, so edge states may reach any distance into the bulk.
#pragma once

#include "common/small_array.h"
#include "server/ordered/mean_field.h"

namespace frg::ordered {

// The arrays "k", "energies", and "spectral_weight" (edge, k, energy) of electrons in the outermost
// cells, up to the energy `window`. The ribbon runs along the supercell's first vector, or its
// `diagonal`; in three dimensions it is a slab at k3 = 0. Throws StatusError.
Named<SmallArray> EdgeStates(const MeanField& field, const Hamiltonian& hamiltonian, double window,
                             bool diagonal);

}  // namespace frg::ordered
