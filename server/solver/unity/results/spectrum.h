// The lowest eigenvalues of the couplings W(q).
#pragma once

#include <limits>
#include <vector>

#include "server/solver/unity/equation/layout.h"

namespace frg::unity {

// One channel's at each star. Those above `ceiling` are returned as that, which is much quicker.
std::vector<double> LowestByStar(const Layout& layout, absl::Span<const float> state, int channel,
                                 double ceiling = std::numeric_limits<double>::infinity());

struct Lowest {
  double eigenvalue;
  int channel;
  int star;
};

inline constexpr int kAllChannels = -1;

// Over all q, in one channel or in all. Few matrices are diagonalised: the norm rules out most, and
// a Cholesky factorisation most of the others.
Lowest FindLowest(const Layout& layout, absl::Span<const float> state, int channel = kAllChannels);

}  // namespace frg::unity
