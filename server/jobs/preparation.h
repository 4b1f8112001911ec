// Goes through the points of a sweep, each of which may take milliseconds to check.
#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/jobs/scheduler.h"
#include "server/solver/solvers.h"

namespace frg {

// Calls prepare(i) for each point, on several threads. Points with the same bands follow each
// other, so that their states are counted once. It calls PollStop(), and the daemon's status shows
// how far the `job` has come.
void PreparePoints(const std::string& job, const std::vector<const pb::Parameters*>& points,
                   const SystemFinder& find, Scheduler& scheduler,
                   absl::FunctionRef<void(size_t)> prepare);

}  // namespace frg
