// Optimised DMD (Askham and Kutz 2018): the eigenvalues and modes that minimise the error over all
// snapshots. For given eigenvalues the modes follow by linear least squares, so Levenberg-Marquardt
// has only the eigenvalues to vary (variable projection, with Kaufman's Jacobian).
#pragma once

#include "server/dmd/modes.h"

namespace frg {

// `snapshots` are in the coordinates of their own Subspace. Never fits worse than `start`, whose
// eigenvalues must be real or come in conjugate pairs.
Modes Optimize(const Eigen::MatrixXd& snapshots, const Eigen::VectorXcd& start);

}  // namespace frg
