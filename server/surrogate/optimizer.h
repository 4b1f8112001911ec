// Adam, optionally in the eigenbases of each layer's gradient covariances (SOAP: Vyas et al. 2024).
// That takes the error of these small regressions several times lower in the same time. The state
// is plain arrays, so that a checkpoint holds no code.
#pragma once

#include <vector>

#include "server/surrogate/network.h"

namespace frg {

class Optimizer {
 public:
  // Preconditioning needs dense layers.
  Optimizer(std::vector<Layer*> layers, bool precondition);

  void Load(Arrays& arrays);
  void Save(Arrays& arrays) const;

  // Uses and clears the gradients. Steps count from 1.
  void Step(int step, double learning_rate);

 private:
  std::vector<Layer*> layers_;
  bool precondition_;
  std::vector<Tensors> states_;  // of each layer, with its bias as the last column
};

}  // namespace frg
