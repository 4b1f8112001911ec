// What a solution will take, from the sizes of the arrays and the solves that it needs.
#pragma once

#include "server/solver/parquet/parameters.h"

namespace frg::parquet {

struct Cost {
  double seconds;  // on one core, with a usual number of iterations
  size_t bytes;    // at most, with all of this machine's threads
};

// Throws StatusError.
Cost EstimateCost(const Parameters& parameters);

}  // namespace frg::parquet
