#pragma once

#include <vector>

#include "server/solver/patch/parameters.h"
#include "server/solver/patch/patch_problem.h"
#include "server/solver/problem.h"
#include "server/solver/unity/parameters.h"
#include "server/solver/unity/unity_problem.h"

namespace frg {

// Every solver of this build.
inline std::vector<SolverVersion> SolverVersions() {
  return {{kPatchSolver, kSolverVersion}, {kUnitySolver, unity::kSolverVersion}};
}

}  // namespace frg
