// What a flow hands on to the mean-field theory of server/ordered.
#pragma once

#include <string>
#include <vector>

#include "server/orders/wave.h"

namespace frg::orders {

// Modes that diverge together.
struct SoftMultiplet {
  std::string label, title;  // of their order
  bool has_spin;             // they are mostly a triplet, or a density of spin
  // K = 1 / |w| + Pi: the inverse of the interaction that is irreducible in their channel.
  double stiffness;
  double transition_temperature;  // where the bare bubble Pi(T) reaches K
  std::vector<Wave> arms;         // one for each q of the star, with a part for each mode
};

// The leading multiplet, and then its close competitors.
using SoftModes = std::vector<SoftMultiplet>;

}  // namespace frg::orders
