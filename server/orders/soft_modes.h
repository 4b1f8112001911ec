// What a flow hands on to the mean-field theory of server/ordered.
#pragma once

#include <optional>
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

struct SoftModes {
  std::vector<SoftMultiplet> multiplets;  // the leading one, and then its close competitors
  std::optional<Operation> time_reversal;
};

}  // namespace frg::orders
