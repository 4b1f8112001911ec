// What a flow will cost, before it runs.
#pragma once

#include <cstddef>

#include "server/solver/unity/parameters.h"

namespace frg::unity {

// All assume that the flow runs down to scale_min. Sizes are upper bounds. Times are those of one
// core with AVX-512, and good to a factor of about 3.
struct Cost {
  size_t frame_floats;
  int frames;            // of a trajectory
  size_t table_bytes;    // what Tables will hold
  size_t working_bytes;  // what the flow needs besides
  double table_seconds;  // saved where Tables is already filled
  double flow_seconds;
  bool uses_grid;  // of grid_loops.h
};

// `parameters` must have passed Check(). The symmetry is found only once for all flows that set the
// same parameters of one system, so this takes microseconds for most points of a sweep.
Cost EstimateCost(const Parameters& parameters);

}  // namespace frg::unity
