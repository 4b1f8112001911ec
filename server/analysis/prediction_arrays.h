// The arrays that follow a prediction.
#pragma once

#include <functional>

#include "server/analysis/flow_set.h"
#include "server/jobs/export.h"
#include "server/surrogate/surrogate.h"

namespace frg {

struct PredictionArrays {
  // What sending takes, in bytes.
  static size_t Memory(const Surrogate& surrogate);

  // Sends one point's arrays, and throws StatusError if it cannot.
  using Sender = std::function<void()>;

  // These fail, before anything is sent, if the point lacks the snapshots that are asked for.
  // `stop` is the predicted one.
  absl::StatusOr<Sender> Predicted(const Surrogate& surrogate, const Point& point,
                                   double stop) const;
  absl::StatusOr<Sender> Computed(const FlowSource& source, uint32_t flow) const;

  const pb::PredictRequest& request;
  const ArraySender& sender;
};

}  // namespace frg
