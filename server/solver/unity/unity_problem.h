// The truncated-unity solver as the daemon sees it.
#pragma once

#include "server/solver/solver.h"

namespace frg {

inline constexpr const char* kUnitySolver = "unity";

Solver UnitySolver();

}  // namespace frg
