// The parquet solver behind the seam of solver.h.
#pragma once

#include "server/solver/solver.h"

namespace frg {

Solver ParquetSolver();

}  // namespace frg
