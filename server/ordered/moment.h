#pragma once

#include "server/ordered/mean_field.h"

namespace frg::ordered {

// 2 |<S>| on the atom where that is largest, at the one field 1. The rows must have spin. `scale`
// is as for RuleFor.
double LargestMoment(const MeanField& field, double temperature, double scale);

}  // namespace frg::ordered
