#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "frg/v1/data.pb.h"
#include "server/jobs/queue.h"
#include "server/trajectory/trajectory.h"

namespace frg {

// Reads one flow's trajectory, and has it recomputed if it was not kept, was evicted or turns out
// to be damaged. It is not evicted while the reader lives.
class FlowReader {
 public:
  // Takes a flow that has succeeded. If a newer solver has to recompute it, flow() is a new one
  // that replaces it.
  static absl::StatusOr<FlowReader> Open(Queue& queue, ResultStore& results, pb::Flow flow,
                                         pb::Keep need, KeepGoing keep_going);

  const pb::Flow& flow() const { return flow_; }
  const Trajectory& trajectory() const { return *trajectory_; }

  absl::Status VertexAt(double time, absl::Span<float> vertex);

 private:
  FlowReader(Queue& queue, ResultStore& results, pb::Keep need, KeepGoing keep_going)
      : queue_(&queue), results_(&results), need_(need), keep_going_(std::move(keep_going)) {}

  absl::Status Load(bool may_replace);
  absl::Status Recompute(bool may_replace);
  absl::Status Discard(const absl::Status& damage);

  Queue* queue_;
  ResultStore* results_;
  pb::Keep need_;
  KeepGoing keep_going_;
  pb::Flow flow_;
  std::shared_ptr<void> pin_;
  StoredFrames frames_{};
  std::optional<Trajectory> trajectory_;
};

inline bool IsOnlyTheStop(const pb::Sampling& sampling) {
  return sampling.where_case() == pb::Sampling::WHERE_NOT_SET || sampling.snapshots() == 1;
}

// The times that `sampling` picks between `start` and `stop`. Later ones are refused unless
// `may_extrapolate`.
absl::StatusOr<std::vector<double>> SampleTimes(const pb::Sampling& sampling, double start,
                                                double stop, bool may_extrapolate = false);

}  // namespace frg
