// The truncated-unity solver as the daemon sees it.
#pragma once

#include "server/solver/solver.h"

namespace frg {

inline constexpr const char* kUnitySolver = "unity";

Solver UnitySolver();

absl::StatusOr<ProblemPtr> ResolveUnityProblem(const pb::Parameters& requested,
                                               const System::Pointer& system);

}  // namespace frg
