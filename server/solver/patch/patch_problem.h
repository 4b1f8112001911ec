// The patch solver as the daemon sees it.
#pragma once

#include "server/solver/patch/parameters.h"
#include "server/solver/solver.h"

namespace frg {

inline constexpr const char* kPatchSolver = "patch";

// Takes parameters that are canonical and checked.
ProblemPtr PatchProblemOf(const FlowParameters& parameters);

Solver PatchSolver();

}  // namespace frg
