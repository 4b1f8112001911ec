// Says what kind of state a combination of soft modes is; docs/ordered.md lists the names. It looks
// at the state in the primitive cell, so they do not depend on how the system's file is written.
#pragma once

#include <string>

#include "server/ordered/breaking.h"
#include "server/ordered/mean_field.h"
#include "server/orders/naming.h"
#include "server/orders/soft_modes.h"

namespace frg::ordered {

// Not thread-safe.
class Patterns {
 public:
  // `model` must outlive it.
  Patterns(const Model& model, double mu);

  // Of a state that has only this multiplet's modes.
  std::string NameOf(const Operator& state, const orders::SoftMultiplet& multiplet);

  // As BrokenBy takes them.
  SymmetricState InPrimitiveCell(const Operator& state);
  SymmetricState WithTurningSpins(const Operator& state);

 private:
  const Model& model_;
  orders::Namer namer_;
  std::vector<Operation> with_spin_;  // the symmetries, if there is spin-orbit coupling
};

}  // namespace frg::ordered
