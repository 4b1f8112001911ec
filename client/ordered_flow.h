// The state that forms below a flow's transition.
#pragma once

#include <optional>
#include <ostream>
#include <string>

#include "client/context.h"

namespace frg {

// Submits the job of the solver "ordered" for a system's flow, and waits for it. Such a job stands
// for itself, unless it is given another temperature.
pb::Flow OrderedFlow(Context& context, const std::string& id, std::optional<double> temperature);

void PrintOrderedState(const pb::OrderedState& state, std::ostream& out);

}  // namespace frg
