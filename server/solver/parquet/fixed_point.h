// Iterates the equations at one temperature, with Anderson's mixing.
//
// A state counts as the solution only if it has converged and is stable: in each channel all
// eigenvalues of 1 + U P are positive, without the help of the floor, and 1 + J L has not passed
// through a zero. A solution beyond either pole does not join up with weak coupling.
#pragma once

#include "absl/status/statusor.h"
#include "server/solver/parquet/equation/equations.h"

namespace frg::parquet {

struct FixedPoint {
  double margin() const { return pass.stability[pass.Softest()].margin; }

  Pass pass;  // the last one
  // The largest T sum over nu of |Phi(0; nu, nu)| |G(nu)|^2, with the local G of an entry's sites.
  double strength;
  // By how much an error has exceeded the residual. It is large where another solution is near.
  double softness;
  int iterations;
};

// `floor` is the first one to use (ladder.h), and `tolerance` bounds the relative residual. The
// message of an error says why there is no solution.
absl::StatusOr<FixedPoint> Converge(const Equations& equations, State state, double floor,
                                    double tolerance);

}  // namespace frg::parquet
