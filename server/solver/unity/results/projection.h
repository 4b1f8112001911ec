// Couplings and loops as one mode sees them: the mean of v+ W v or v+ Pi v over its partners v.
#pragma once

#include <map>

#include "server/solver/unity/loops/loop_table.h"
#include "server/solver/unity/results/orders.h"

namespace frg::unity {

// At the mode's own q, and at some `steps` of the mesh from it. There the mode has the same shape
// about each bond's middle. Each result has an entry for each step.
class Projection {
 public:
  Projection(const Layout& layout, const Multiplet& mode, const std::vector<Cell>& steps = {{}});

  Eigen::ArrayXd OfCouplings(absl::Span<const float> state) const;
  // From LoopTable::Terms, and so in the solver's units.
  Eigen::ArrayXd OfLoops(const std::vector<Scaled>& terms);

 private:
  Eigen::ArrayXd Of(const float* entries) const;

  size_t stride_, in_couplings_, in_loops_;
  std::vector<std::pair<int, Eigen::VectorXf>> weights_;  // with their star
  std::map<const float*, Eigen::ArrayXd> by_pole_;
};

// The weights that sum a flow's loops from an infinite scale, with that regulator.
PoleExpansion SummedLoops(Regulator regulator, double accuracy);

}  // namespace frg::unity
