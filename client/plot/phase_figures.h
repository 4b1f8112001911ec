// Figures over the parameters of a sweep or a model.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "client/plot/figure.h"
#include "client/plot/phases.h"

namespace frg::plot {

// Over one parameter the final scale, with any `published` values; over two, maps of the leading
// order and of the final scale.
void DrawPhases(Figure& figure, const Phases& phases, const std::vector<Phase>& published = {});

struct Channel {
  const char* name;
  const char* order;  // the one that it drives
  const char* label;
};

inline constexpr std::array<Channel, 3> kChannels = {{{"spin_pi", "af", "spin, q = (π, π)"},
                                                      {"pairing", "sc_d", "pairing"},
                                                      {"spin_0", "fm", "spin, q = 0"}}};

// For each flow of a sweep over one parameter: x, then the lowest eigenvalue of each of kChannels.
Rows ChannelEigenvalues(Context& context, const Phases& phases);
void DrawChannels(Figure& figure, const Phases& phases, const Rows& eigenvalues);

}  // namespace frg::plot
