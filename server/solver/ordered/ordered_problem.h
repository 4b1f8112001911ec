// The ordered state as a solver: it runs a truncated-unity flow, and hands its soft modes to
// server/ordered. So it is queued, cached, checked and swept like any flow.
#pragma once

#include "server/solver/solver.h"

namespace frg {

Solver OrderedSolver();

}  // namespace frg
