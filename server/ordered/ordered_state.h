// The state that forms below a flow's transition: the global minimum of the mean-field free energy
// of its soft modes (after Wang, Eberlein and Metzner, Phys. Rev. B 89, 121116).
//
// Read fields.h for the Hamiltonian, zone_cells.h and free_energy.h for its free energy, and then
// levels.h and pattern.h for what is said about a minimum.
#pragma once

#include "common/messages.h"
#include "server/orders/soft_modes.h"
#include "server/system/model.h"

namespace frg::ordered {

// An upper bound on what the search holds.
inline constexpr size_t kSearchBytes = size_t{200} << 20;

struct Conditions {
  double mu;
  double temperature;
  bool holds_filling;  // that of the normal state at mu
  double accuracy;     // aimed at in the condensation energy
};

// `modes` has at least one multiplet. Throws StatusError, with OutOfRange for an order whose cell
// is too large.
pb::OrderedState FindOrderedState(const Model& model, orders::SoftModes modes,
                                  const Conditions& conditions);

}  // namespace frg::ordered
