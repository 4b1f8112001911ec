#pragma once

#include "client/context.h"

namespace frg {

// Runs the flow at nk, and at about 1.5 and 2 times that, and prints how far the results spread.
void Converge(Context& context, pb::SubmitRequest request, bool csv);

}  // namespace frg
