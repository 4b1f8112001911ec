// Solves a flow and packs it for the store.
#pragma once

#include <functional>
#include <stop_token>

#include "absl/status/statusor.h"
#include "common/messages.h"
#include "frg/stored/result.pb.h"
#include "server/trajectory/table_cache.h"

namespace frg {

struct ComputeOptions {
  pb::Keep keep = pb::TRAJECTORY;
  std::stop_token stop;
  std::function<void(double scale, double max_vertex)> on_step;
};

// The stored vertex is within 1e-4 of the solver's at every scale, relative to both its L2 norm and
// its largest entry. The vertex at the stop is stored exactly.
absl::StatusOr<stored::Result> ComputeFlow(const FlowParameters& parameters, TableCache& tables,
                                           const ComputeOptions& options = {});

// An upper estimate of the memory that this takes, its band table included.
size_t FlowMemory(const FlowParameters& parameters, pb::Keep keep);

}  // namespace frg
