#pragma once

#include <string>
#include <thread>
#include <vector>

#include "server/jobs/queue.h"

namespace frg {

// Named sets of flows. A thread of its own refines those that ask for it, one round of midpoints
// whenever none of their flows is pending; a round follows from the store alone. Thread-safe.
class Sweeps {
 public:
  Sweeps(JobStore& jobs, Queue& queue, Changes& changes);

  absl::StatusOr<pb::Sweep> Create(pb::CreateSweepRequest request, const KeepGoing& keep_going);
  // The same with any name, such as one that starts with kOwnPrefix.
  absl::StatusOr<pb::Sweep> CreateOwn(pb::CreateSweepRequest request, const KeepGoing& keep_going);
  absl::StatusOr<pb::Sweep> Get(const std::string& name) const;
  pb::Sweep Describe(const SweepRecord& record) const;
  absl::Status Cancel(const std::string& name);
  absl::Status Remove(const std::string& name, const KeepGoing& keep_going);

  // Waits until the sweep has ended, and gives its flows without their details.
  absl::StatusOr<std::vector<pb::Flow>> Await(const std::string& name,
                                              const KeepGoing& keep_going) const;

 private:
  absl::StatusOr<std::vector<FlowRecord>> Prepare(const std::vector<pb::Parameters>& points,
                                                  pb::Keep keep) const;
  absl::Status Reopen(const SweepRecord& existing, const pb::CreateSweepRequest& request,
                      size_t points);
  absl::Status Refine(int64_t sweep);
  void RefineUntil(const std::stop_token& stop);

  JobStore& jobs_;
  Queue& queue_;
  Changes& changes_;
  std::mutex create_mutex_;
  std::jthread refiner_;
};

}  // namespace frg
