// The Bethe-Salpeter equation of one channel at one Omega. With the bare U, the irreducible J and
// the loop L, which is diagonal in s, as matrices in (bond, s) at each q:
//
//   S = (1 + J L)^-1 J,      row(s) = 1 - sum S(s,s') L(s'),      column(s') = 1 - sum L(s)
//   S(s,s'), P = sum L(s) row(s),     w = (1 + U P)^-1 U,                  Phi = row w column - U +
//   S - J.
//
// The self-energy takes what is left of the channel beyond the second order,
//
//   Y(s) = U - U P0 U - row(s) w - sum J(s,s') L(s') U,
//
// as Z = 3/2 Y for spin, Z = Y / 2 + U P0 U_D for charge, and Z = Y (E - 2) for pairing, where E
// reverses a bond. We take the mean of Z and its mirror image, which has `column` in the place of
// `row`. That makes Sigma(-nu) the adjoint of Sigma(nu).
#pragma once

#include <cmath>

#include "server/solver/parquet/equation/shared_entries.h"

namespace frg::parquet {

// How far a channel is from its instability, at Omega = 0.
struct Stability {
  double margin = 1;  // the lowest eigenvalue of 1 + U P, over q
  int star = 0;       // where that is
  double pivot = 1;   // the lowest of 1 + J L (algebra/kernels.h)
};

struct LadderInput {
  int channel;
  const Matrix& irreducible;    // as from Projection
  const Matrix& loops;          // as from Loops
  const SharedEntries& wanted;  // of Phi
  bool is_static;
  // An iterate may pass the pole of w, behind which lie false solutions. So where the margin is
  // below this floor, P is scaled down to leave a small positive one.
  double floor;
};

// That one. Its inverse goes on from the floor with the slope that it had, and then ever slower.
inline double KeptMargin(double margin, double floor) {
  return floor / (1 + std::log(2 - margin / floor));
}

struct LadderResult {
  Matrix reducible;     // Phi, with a row for each (s, s')
  Matrix polarisation;  // P at each star, side by side
  Stability stability;
};

// Adds Z to `z`, which has the shape of the loops, at the stars' points and times their sizes.
LadderResult SolveLadder(const Torus& torus, const SharedEntries& shared, const LadderInput& input,
                         Matrix& z);

// The lowest eigenvalue of 1 + U P.
double MarginOf(const Matrix& bare, const Matrix& polarisation);

}  // namespace frg::parquet
