// How far the parquet approximation itself is off, from two things that a solution shows:
//
// - The strength of its vertex (fixed_point.h), with which the diagrams that it lacks grow.
// - The total spin and charge are conserved, so chi(q = 0, Omega) should vanish at Omega = 2 pi T.
//   The violation is what remains, as a share of the channel's highest static susceptibility.
//
// The relative error of Im Sigma(i pi T) is taken as
//
//   0.12 strength + 0.2 strength^2 + 0.7 violation,
//
// with factors that are calibrated on the Hubbard model. docs/accuracy.md has that comparison.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "server/solver/parquet/descent.h"

namespace frg::parquet {

double MethodError(const Solved& solved);

// OutOfRange beyond the method's reach.
absl::Status CheckMethodError(double method_error);

// Sentences for a solution with these observables, or none.
std::vector<std::string> Warnings(const Solved& solved,
                                  const std::map<std::string, double>& values);

}  // namespace frg::parquet
