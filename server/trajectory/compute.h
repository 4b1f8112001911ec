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
  std::function<void(double scale, double size)> on_step;
};

// The stored state is within 1e-4 of the solver's at every scale, relative to both its L2 norm and
// its largest entry. The state at the stop is stored exactly. A flow that diverges above a third of
// its bandwidth is outside the method, and gives OutOfRange.
absl::StatusOr<stored::Result> ComputeFlow(const Problem& problem, TableCache& tables,
                                           const ComputeOptions& options = {});

// The kind of the error that has ended a flow.
pb::Failure FailureOf(const absl::Status& status);

inline bool IsOutsideTheMethod(const pb::Flow& flow) {
  return flow.failure() == pb::OUTSIDE_THE_METHOD;
}

}  // namespace frg
