// The state that forms below a flow's transition: the global minimum of the mean-field free energy
// of its soft modes (after Wang, Eberlein and Metzner, Phys. Rev. B 89, 121116).
//
// - The Hamiltonian: trials.h, mean_field.h, supercell.h and series.h.
// - Its minima: free_energy.h, zone_rule.h and search.h.
// - What is said of one: condensate.h, pattern.h, breaking.h, moment.h, gap.h and topology.h.
// - Its pictures: pictures.h, line.h and edge.h.
#pragma once

#include "common/small_array.h"
#include "server/ordered/free_energy.h"
#include "server/orders/soft_modes.h"

namespace frg::ordered {

// An upper bound on what the search holds, which is mostly rules for sums over k.
inline constexpr size_t kSearchBytes = size_t{300} << 20;

struct OrderedResult {
  pb::OrderedState state;
  Named<SmallArray> arrays;  // the winner's Condensate
};

// `modes` has at least one multiplet. Throws StatusError, with OutOfRange for an order whose cell
// is too large.
OrderedResult FindOrderedState(const Model& model, const orders::SoftModes& modes,
                               const Conditions& conditions);

}  // namespace frg::ordered
