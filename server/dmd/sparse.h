// Sparsity-promoting DMD (Jovanovic, Schmid and Nichols, Phys. Fluids 26, 024103): of many modes,
// keep those whose amplitudes survive minimising  |error|^2 + gamma sum |amplitude|.
//
// The penalty is on each mode's norm over the window, and not on its value at the start, which
// would let the growing modes of a flow in for free.
#pragma once

#include <vector>

#include "server/dmd/modes.h"

namespace frg {

class SparseDmd {
 public:
  // Follows the solution from large to small gamma.
  SparseDmd(Modes all, const Eigen::MatrixXd& snapshots);

  // The best-fitting of those selections with at most `rank` modes. If there is none, the smallest.
  Modes At(int rank) const;

 private:
  struct Selection {
    std::vector<Eigen::Index> modes;
    double error;  // with amplitudes fitted again, free of the penalty
  };

  Modes all_;
  std::vector<Selection> selections_;
};

}  // namespace frg
