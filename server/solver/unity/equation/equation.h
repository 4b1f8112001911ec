// The flow equation of channels.h, on the states of layout.h.
#pragma once

#include "server/numerics/arrays.h"
#include "server/solver/unity/equation/layout.h"
#include "server/solver/unity/equation/shared_map.h"

namespace frg::unity {

// On a level without hopping at mu the channels' gains cancel, and its interaction U stays as it
// is. But its susceptibility, and with it any rounding error, grows like exp(U / (2 Lambda)). This
// is the scale U / 20, below which noise would decide the flow, or 0 if no such level is that near
// mu.
double FreeLevelScale(const Model& model, double mu);

// The couplings of the model's interaction. Each has all entries of V that fit its patterns.
Floats BareState(const Model& model, const Layout& layout);

// -W L W for each channel and q. `loops` is as PoleLoops::values.
void LadderGains(const Layout& layout, const float* state, const Floats& loops, float* gains);

// Gains at further wave vectors, which take the shared entries and give none.
struct PassiveGains {
  size_t stride = 0;
  const float* waves = nullptr;
  float* gains = nullptr;
};

// Turns the gains into the slope of the couplings.
void AddSharedEntries(const Layout& layout, const SharedMap& map, float* gains,
                      const PassiveGains& passive = {});

}  // namespace frg::unity
