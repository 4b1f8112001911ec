// Between the API's messages and the solver's own types.
#pragma once

#include "absl/status/statusor.h"
#include "common/messages.h"
#include "server/solver/unity/flow.h"
#include "server/solver/unity/parameters.h"

namespace frg::unity {

absl::StatusOr<Mesh> GivenMesh(const pb::Parameters& requested, int dimension);

// Fills in the defaults. The result is canonical, and not yet checked.
absl::StatusOr<Parameters> CompleteParameters(pb::Parameters requested, System::Pointer system);

// All but the system's name.
pb::Parameters ToMessage(const Parameters& parameters);

void SetInstability(const Order& order, const System& system, pb::Instability& message);

// All but the filling.
pb::Flow SummaryOf(const FlowResult& flow, const System& system);
pb::Flow DetailsOf(const FlowResult& flow, const System& system);

}  // namespace frg::unity
