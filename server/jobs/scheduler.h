// Decides which computation runs next. It lives in memory; Queue makes it durable.
//
// - Flows with one key share one task, which stops only when none of them wants it.
// - Single flows come first, and sweeps take turns. A single flow starts even if all threads are
//   busy with sweeps: one of those then pauses after its current step.
// - A task starts only if its memory fits the budget. Nothing overtakes a task that waits for other
//   tasks' memory. One that waits for a reservation's steps aside, since that may take any time.
// - Pending flows take memory too. Only running tasks can free that, so it never holds up all.
// - A task that was running during a crash runs alone, so that the next crash has one suspect.
// - Remote tasks are exempt from all that but the first: another machine schedules them.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "server/jobs/changes.h"
#include "server/solver/problem.h"
#include "server/store/job_store.h"

namespace frg {

// One computation. Once it is claimed, its executor may read the public members without a lock.
class Task {
 public:
  std::string key;
  ProblemPtr problem;
  pb::Keep keep = pb::SUMMARY;
  int64_t first_flow = 0;
  std::stop_source stop;

 private:
  friend class Scheduler;
  struct Request {
    int64_t sweep;
    pb::Keep keep;
  };

  void DecideKeep() {
    keep = pb::SUMMARY;
    for (const auto& [flow, request] : flows_) keep = std::max(keep, request.keep);
  }

  std::map<int64_t, Request> flows_;
  bool suspect_ = false, started_ = false, single_ = false, remote_ = false;
  size_t memory_ = 0;
  std::optional<pb::Progress> progress_;  // while it runs
};

using TaskPtr = std::shared_ptr<Task>;

// No more than the buffers of any call, and not worth waiting for.
inline constexpr size_t kNegligibleBytes = 2 * kChunkBytes;

// Demands that no stored flow makes are numbered from here, and so are their sweeps.
inline constexpr int64_t kFirstOwnDemand = int64_t{1} << 60;

// One flow's need of a computation.
struct Demand {
  int64_t flow;
  int64_t sweep;
  Course::Step step;
  bool suspect = false;  // it ran during a crash
  bool begun = false;    // it has had earlier steps, so it goes before the rest of its sweep
};

// How the daemon's --memory is divided.
struct MemoryShares {
  explicit MemoryShares(size_t memory);
  // The least --memory, in whole MiB, that leaves that much for jobs.
  static size_t MebibytesFor(size_t job_bytes);

  size_t total;
  size_t memo;    // the Memo's limit, which it takes twice
  size_t models;  // surrogates that no call uses
  size_t tables;  // that solvers keep between jobs
  size_t jobs;
};

struct Load {
  int running;
  int active;  // not paused
  size_t memory;
};

// Thread-safe.
class Scheduler {
 public:
  using IsRemote = std::function<bool(const Problem&)>;

  Scheduler(int threads, const MemoryShares& memory, IsRemote is_remote)
      : threads_(threads),
        total_memory_(memory.total),
        memory_budget_(memory.jobs),
        is_remote_(std::move(is_remote)) {}

  int threads() const { return threads_; }
  bool remote(const Problem& problem) const { return is_remote_ && is_remote_(problem); }
  size_t idle_model_bytes() const { return MemoryShares(total_memory_).models; }
  size_t memory_budget() const { return memory_budget_; }

  void Add(const Demand& demand);
  // Unknown flows are ignored.
  void Drop(absl::Span<const int64_t> flows);

  // Waits for a task that may start. Null once `stop` is requested.
  TaskPtr Claim(const std::stop_token& stop);
  // Must follow Finish of a local task: its thread goes on with the next, if one may start, and
  // others are woken only if there is room for them too.
  TaskPtr ClaimNext();
  // Notes a step, and waits if the task has to make way for a single flow.
  void Step(Task& task, const pb::Progress& progress);

  // All remote tasks that have not been claimed yet.
  std::vector<TaskPtr> ClaimRemote();
  void NoteRunning(Task& remote_task, bool running);

  // The flows that a claimed task would settle if it ended now.
  std::vector<int64_t> Settled(const Task& task) const;
  // Ends a claimed task. It counts as running while `record` stores the flows that it settles, and
  // meanwhile no flow may be added or dropped. Flows that came too late for it to keep what they
  // want get a new task.
  void Finish(const TaskPtr& task, absl::FunctionRef<void(const std::vector<int64_t>&)> record);

  // Takes memory from the budget for other work, until the handle is dropped. Such handles
  // together leave `room` free, so that a flow which their holders wait for can always start.
  struct Reservation {
    const char* purpose;  // such as "an export"
    size_t bytes;
    size_t room = 0;
    std::thread::id holder = std::this_thread::get_id();
  };
  absl::StatusOr<std::shared_ptr<void>> Reserve(const Reservation& wanted,
                                                const KeepGoing& keep_going);
  // OutOfRange if the budget is smaller. That names a --memory which also holds what is `advised`.
  absl::Status CheckMemory(size_t bytes, size_t advised = 0) const;

  // Counts the memory of pending flows, until the handle is dropped. It does not wait.
  std::shared_ptr<void> HoldPending(size_t bytes);
  // ResourceExhausted unless that much is free beside those.
  absl::Status CheckBesidePending(size_t bytes) const;

  // Until the handle is dropped, Waiting() tells of this work, which no task does.
  std::shared_ptr<void> Show(std::function<std::string()> text);

  // Which job waits for memory that reservations hold; empty if none does.
  std::string Holdup() const;
  // Whether there is such a job, and that thread has one of those reservations.
  bool IsHeldUpBy(std::thread::id holder) const;
  // The holdup, or else what the next task in line waits for; and the work that is shown.
  std::string Waiting() const;

  // Set if the flow is running.
  std::optional<pb::Progress> ProgressOf(int64_t flow) const;
  size_t pending() const;
  Load load() const;

 private:
  void AddLocked(const Demand& demand);
  TaskPtr Next(int64_t& sweep);
  TaskPtr TryClaim();
  std::string Obstacle() const;
  // Beside those that are held, once no flow is running.
  bool Fits(const Reservation& wanted) const;
  void Release(std::list<Reservation>::iterator held);

  const int threads_;
  const size_t total_memory_, memory_budget_;
  const IsRemote is_remote_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::unordered_map<std::string, TaskPtr> by_key_;
  std::unordered_map<int64_t, TaskPtr> by_flow_;
  // By sweep. A task may be in several, and stays there when it starts or is dropped.
  std::map<int64_t, std::deque<TaskPtr>> lanes_;
  std::vector<TaskPtr> remote_;
  int64_t last_sweep_ = kNoSweep;
  Load load_{};
  int running_singles_ = 0;
  std::vector<std::pair<int64_t, TaskPtr>> aside_;  // out of their lanes, with the sweep
  std::list<Reservation> held_, wanted_;
  size_t reserved_ = 0;  // what is held; part of the load
  size_t pending_bytes_ = 0;
  std::list<std::function<std::string()>> shown_;
  int reservations_waiting_ = 0;
  const char* obstacle_ = nullptr;  // what the next task waits for, as of the last claim
  bool suspect_running_ = false;
};

}  // namespace frg
