// Takes flows in, and records how they end. A flow is in the store before it is acknowledged, and
// pending there until one commit publishes its result, so a restart loses nothing.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/jobs/changes.h"
#include "server/jobs/scheduler.h"
#include "server/solver/solvers.h"
#include "server/store/job_store.h"
#include "server/store/result_store.h"

namespace frg {

inline constexpr size_t kMaxPendingFlows = 250'000;

// Thread-safe.
class Queue {
 public:
  Queue(JobStore& jobs, ResultStore& results, SystemFinder find_system, Scheduler& scheduler,
        Changes& changes)
      : jobs_(jobs),
        results_(results),
        find_system_(std::move(find_system)),
        scheduler_(scheduler),
        changes_(changes) {}

  // Queues what the store has pending. OutOfRange, and no flow is given up, if one does not fit the
  // memory budget. Like all that prepares flows, it calls PollStop() and holds no lock meanwhile.
  absl::Status Resume();
  // The same for a sweep, whose failed and cancelled flows become pending again.
  absl::Status Reopen(const std::string& name, int64_t sweep, bool refining);

  // Checks a request. Unless `check` says otherwise, it is CHECKED if it gives no resolution.
  absl::StatusOr<FlowRecord> Prepare(const pb::Parameters& requested, pb::Keep keep,
                                     pb::Check check = pb::CHECK_UNSPECIFIED) const;
  // The same for the points of a sweep. Their courses have followed the cache. An error names the
  // first point at fault, or the memory that all of them need.
  absl::StatusOr<std::vector<FlowRecord>> Prepare(const std::vector<pb::Parameters>& points,
                                                  const pb::CreateSweepRequest& sweep) const;
  // Calls `record`, which adds the flows to the store, and moves those that are then pending
  // into the queue.
  // What the `replaced` flows were waiting for is dropped.
  absl::Status Admit(absl::Span<FlowRecord> flows, absl::FunctionRef<absl::Status()> record,
                     absl::Span<const int64_t> replaced = {});
  absl::StatusOr<pb::Flow> Submit(FlowRecord flow, const std::string& request_id = "");

  absl::Status Cancel(absl::Span<const int64_t> flows);
  absl::Status Remove(int64_t flow);
  // For flows that the store no longer has pending.
  void Forget(absl::Span<const int64_t> flows);

  // Computes stored results again, to have their frames. This is no job and lives in memory alone,
  // so it ends with the caller's patience or with the daemon, and leaves nothing behind.
  absl::Status Recompute(const std::vector<Course::Step>& steps, const KeepGoing& keep_going);

  // For executors. A sweep is claimed whole.
  std::vector<TaskPtr> ClaimRemote();
  void Finish(const TaskPtr& task, const absl::StatusOr<stored::Result>& result);

  absl::StatusOr<pb::Flow> Get(int64_t id) const;
  // Waits until the flow has ended. Aborted unless it succeeded.
  absl::StatusOr<pb::Flow> Await(int64_t id, const KeepGoing& keep_going) const;

  // These add what only this process knows to what the store says.
  void Refresh(pb::Flow& flow) const;
  void Refresh(std::optional<int64_t> sweep, pb::Counts& counts) const;

  int computed() const { return computed_; }

 private:
  struct Failure {
    int64_t sweep;
    std::string error;
    pb::Failure kind;
  };

  struct Recomputation {
    size_t left;
    absl::Status status;
  };

  // A flow whose course has taken the result of `step`.
  struct Advanced {
    ProblemPtr step;
    FlowRecord flow;
  };
  class Needs;

  // Prepares a flow whatever memory it takes, and notes that in `needs`.
  absl::StatusOr<FlowRecord> Plan(const pb::Parameters& requested, pb::Keep keep, pb::Check check,
                                  Needs& needs) const;
  // Prepares the stored flows that are not queued. Then it calls `reopen` with their ids, which
  // gives the ids that are pending in the store, and queues those.
  absl::Status Requeue(
      const std::string& job, std::vector<FlowRecord> stored,
      absl::FunctionRef<absl::StatusOr<std::vector<int64_t>>(const std::vector<int64_t>&)> reopen);
  // Takes copies of the flows that the task settles past its result, with `lock` released
  // meanwhile.
  absl::StatusOr<std::map<int64_t, Advanced>> Advance(const Task& task, const pb::Flow& summary,
                                                      std::unique_lock<std::mutex>& lock);

  // These need the order mutex.
  void Enqueue(absl::Span<FlowRecord> flows);
  void Schedule(FlowRecord flow);
  void Fail(const std::vector<FlowRecord>& flows, const absl::Status& why);
  void Drop(absl::Span<const int64_t> flows);

  // On this machine.
  size_t MemoryOf(const Course::Step& step) const;

  JobStore& jobs_;
  ResultStore& results_;
  SystemFinder find_system_;
  Scheduler& scheduler_;
  Changes& changes_;

  // Held from a change in the store until the scheduler knows of it.
  std::mutex order_mutex_;
  std::unordered_map<int64_t, FlowRecord> pending_;
  std::map<int64_t, Recomputation*> recomputations_;  // by demand
  int64_t next_own_demand_ = kFirstOwnDemand;
  // Failures that a failing disk kept out of the store. After a restart those flows run again.
  mutable std::mutex unrecorded_mutex_;
  std::map<int64_t, Failure> unrecorded_;
  std::atomic<int> computed_ = 0;
};

}  // namespace frg
