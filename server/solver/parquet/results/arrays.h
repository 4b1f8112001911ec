// A solution's functions of momentum and frequency. docs/parquet.md lists them.
//
// They are given at one point of each star. Symmetry turns a matrix into those at the star's other
// points, and keeps its trace.
#pragma once

#include "common/small_array.h"
#include "server/solver/parquet/descent.h"

namespace frg::parquet {

Named<SmallArray> ArraysOf(const Solved& solved);

}  // namespace frg::parquet
