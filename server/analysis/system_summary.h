// What the daemon has understood of a system, so that users can compare it with what they meant.
#pragma once

#include "server/solver/solvers.h"

namespace frg {

absl::StatusOr<pb::SystemSummary> Summarise(pb::Parameters requested, const SystemFinder& find);

}  // namespace frg
