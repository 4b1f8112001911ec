#pragma once

#include "server/analysis/flow_set.h"
#include "server/jobs/export.h"

namespace frg {

// Answers a request for a DMD. One flow is held in memory. Several are read twice, one at a time:
// for their principal components, and for their coordinates.
absl::Status DecomposeFlows(const FlowSource& source, const pb::DecomposeRequest& request,
                            const ArraySender& sender);

}  // namespace frg
