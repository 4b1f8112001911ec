#pragma once

#include <set>
#include <string>
#include <thread>
#include <vector>

#include "server/jobs/queue.h"

namespace frg {

// Named sets of flows. A thread of its own refines those that ask for it, one round of midpoints
// whenever none of their flows is pending; a round follows from the store alone. It also finishes
// the purging of removed ones. Thread-safe.
class Sweeps {
 public:
  Sweeps(JobStore& jobs, Queue& queue, Changes& changes);

  absl::StatusOr<pb::Sweep> Create(const pb::CreateSweepRequest& request,
                                   const KeepGoing& keep_going);
  // A sweep of the daemon's own, whose name starts with kOwnPrefix. It goes with its `model`.
  struct Own {
    std::string name;
    std::vector<pb::Parameters> points;
    pb::Keep keep = pb::KEEP_UNSPECIFIED;
    std::optional<int64_t> model;
  };
  absl::Status CreateOwn(const Own& sweep, const KeepGoing& keep_going);
  absl::StatusOr<pb::Sweep> Get(const std::string& name) const;
  // How a sweep was made. Its id differs from that of any earlier sweep of that name.
  struct Origin {
    int64_t id;
    pb::CreateSweepRequest request;
  };
  absl::StatusOr<Origin> OriginOf(const std::string& name) const;
  absl::StatusOr<std::vector<pb::Sweep>> StartingWith(const std::string& prefix) const;
  // Up to `limit` flows that follow the flow `after`, or from the first one on.
  absl::StatusOr<std::vector<pb::Flow>> FlowsAfter(int64_t sweep, std::optional<int64_t> after,
                                                   int limit) const;
  pb::Sweep Describe(const SweepRecord& record) const;
  absl::Status Cancel(const std::string& name);
  absl::Status Remove(const std::string& name);
  // Stops the flows of removed sweeps, and deletes their rows.
  absl::Status Purge(const KeepGoing& keep_going);

  // Waits until the sweep has ended, and gives its id.
  absl::StatusOr<int64_t> AwaitEnd(const std::string& name, const KeepGoing& keep_going) const;
  // The same, but gives its flows without their details.
  absl::StatusOr<std::vector<pb::Flow>> Await(const std::string& name,
                                              const KeepGoing& keep_going) const;

 private:
  absl::StatusOr<pb::Sweep> Add(const pb::CreateSweepRequest& request, const KeepGoing& keep_going,
                                std::optional<int64_t> model);
  // Waits until no other call makes or removes a sweep of that name, and holds those up in turn.
  std::shared_ptr<void> Claim(const std::string& name);
  // Whether the request differs from the sweep's in `converge`. It fails if it does in more.
  absl::StatusOr<bool> Switches(const SweepRecord& existing, const pb::CreateSweepRequest& request);
  absl::Status Reopen(const SweepRecord& existing, const pb::CreateSweepRequest& request,
                      bool switches);
  // Frees the name of a sweep from an earlier solver.
  absl::Status Retire(const SweepRecord& existing, const std::string& name);
  absl::Status SwitchConverge(int64_t sweep, const pb::CreateSweepRequest& request);
  absl::Status Refine(int64_t sweep);
  void TendUntil(const std::stop_token& stop);

  JobStore& jobs_;
  Queue& queue_;
  Changes& changes_;
  std::mutex claims_mutex_;
  std::condition_variable unclaimed_;
  std::set<std::string> claimed_;
  std::jthread tender_;
};

}  // namespace frg
