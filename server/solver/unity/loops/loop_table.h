// The sharp loops of one set of bands at the poles of regulator.h, which serve every scale,
// regulator and interaction. A pole is summed when the first flow needs it, after all those above
// it, so its value depends on neither the order of requests nor the thread count.
#pragma once

#include <tbb/collaborative_call_once.h>

#include <array>
#include <atomic>
#include <optional>

#include "server/solver/regulator.h"
#include "server/solver/unity/loops/grid_loops.h"
#include "server/solver/unity/loops/loop_sums.h"
#include "server/solver/unity/parameters.h"

namespace frg::unity {

// The model with its energies in the solver's units. Throws StatusError.
Model InternalModel(const Parameters& parameters);

// Thread-safe. Energies are in the solver's units.
class LoopTable {
 public:
  // `layout` must outlive it.
  LoopTable(const Parameters& parameters, const Layout& layout);

  // The loops with these weights are the sum of those terms.
  std::vector<Scaled> Terms(const PoleWeights& poles) const;
  // Fills `loops` with that sum, as PoleLoops::values.
  void Evaluate(const PoleWeights& poles, Floats& loops) const;

  double lowest_scale() const { return rules_.lowest_scale(); }
  size_t bytes() const { return bytes_; }

 private:
  struct Pole {
    tbb::collaborative_once_flag once;
    std::atomic<bool> is_summed = false;
    PoleLoops loops;
  };

  double Frequency(int pole) const { return kTopPole * std::exp(-pole * resolution_.pole_spacing); }
  const PoleLoops& At(int pole) const;
  Floats SumOnGrid(double frequency) const;

  Model model_;
  double mu_;
  const Layout& layout_;
  Resolution resolution_;
  LineRules rules_;
  std::optional<Mesh> cells_;  // of the grid, if that takes the place of lines
  mutable tbb::collaborative_once_flag grid_once_;
  mutable std::optional<GridLoops> grid_;
  int top_;  // so far above the bands that all higher poles' loops are its own, times w_top / w
  mutable std::array<Pole, 160> poles_;  // from the top down
  mutable std::atomic<size_t> bytes_ = 0;
};

}  // namespace frg::unity
