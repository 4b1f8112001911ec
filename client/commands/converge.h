#pragma once

#include "client/context.h"

namespace frg {

// Prints the findings of a flow that has converged, each as a flow that can be shown and exported.
void PrintConvergence(Context& context, const pb::Flow& flow, bool csv);

}  // namespace frg
