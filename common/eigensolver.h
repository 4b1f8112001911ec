// Eigen's solvers do not throw. One that fails leaves its results untouched, or even unallocated.
#pragma once

#include "common/status.h"

namespace frg {

// Gives `solver` back if it has converged, and otherwise throws StatusError.
template <typename Solver>
const Solver& Converged(const Solver& solver) {
  if (solver.info() != 0) throw StatusError(absl::InternalError("an eigensolver did not converge"));
  return solver;
}

}  // namespace frg
