#pragma once

#include "server/analysis/model_domain.h"
#include "server/surrogate/surrogate.h"

namespace frg {

// Where further flows would help most: far from the `known` ones, with a large estimated error.
// Picks are greedy, each making its surroundings less urgent. Throws on failure.
std::vector<Location> LeastSure(const Surrogate& surrogate, const std::vector<Example>& known,
                                int count, std::mt19937& random);

}  // namespace frg
