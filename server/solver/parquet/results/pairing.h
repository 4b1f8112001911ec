// The linearised gap equation at q = 0, with longer bonds than the solution has:
//
//   lambda Delta(s) = - sum over s' of (U + J(s,s')) L(s') Delta(s'),        Delta(-s) = Delta(s).
//
// J needs Phi of spin and charge only between the solution's own bonds, though at greater
// distances. For such gaps both U + J and L are Hermitian, so lambda is an eigenvalue of
// -L^1/2 (U + J) L^1/2. It reaches 1 at a transition.
#pragma once

#include <vector>

#include "server/solver/parquet/descent.h"
#include "server/solver/unity/results/orders.h"

namespace frg::parquet {

// The few most attractive modes, with -lambda as their eigenvalue and Delta(pi T) as their vectors.
// `wide` is the solution's torus with more bonds.
std::vector<unity::Multiplet> PairingModes(const Solved& solved, const Torus& wide);

}  // namespace frg::parquet
