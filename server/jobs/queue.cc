#include "server/jobs/queue.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "server/jobs/crash_log.h"
#include "server/jobs/preparation.h"
#include "server/trajectory/compute.h"

namespace frg {
namespace {

// Of a pending flow, here and in the scheduler. Its parameters occur in several forms.
size_t PendingBytes(const FlowRecord& flow) { return 1500 + 3 * flow.request.SpaceUsedLong(); }

}  // namespace

// The memory of the largest step that some flows cannot do without. Thread-safe.
class Queue::Needs {
 public:
  explicit Needs(const Queue& queue) : queue_(queue) {}

  void Note(const Course::Step& step, const FlowRecord& flow) {
    const size_t bytes = queue_.MemoryOf(step);
    const std::lock_guard lock(mutex_);
    if (bytes <= bytes_) return;
    bytes_ = bytes;
    checked_ = flow.request.check() == pb::UNCHECKED ? nullptr : flow.course.next().problem;
  }

  size_t bytes() const { return bytes_; }

  // With so many bytes `beside` that step. A refusal also advises room for the flow's check and for
  // the `pending` bytes.
  absl::Status Check(size_t beside, size_t pending) const {
    if (bytes_ + beside <= queue_.scheduler_.memory_budget()) return absl::OkStatus();
    const ProblemPtr check = checked_ ? checked_->Finer(1, Purpose::kCheck) : nullptr;
    const size_t advised = std::max(bytes_, check ? queue_.MemoryOf({check, pb::SUMMARY}) : 0);
    return queue_.scheduler_.CheckMemory(bytes_ + beside, advised + pending);
  }

 private:
  const Queue& queue_;
  std::mutex mutex_;
  size_t bytes_ = 0;
  ProblemPtr checked_;
};

absl::Status Queue::Resume() {
  FRG_ASSIGN_OR_RETURN(std::vector<FlowRecord> stored, jobs_.Unfinished(std::nullopt));
  return Requeue("the queue", std::move(stored),
                 [](const std::vector<int64_t>& ids) { return ids; });
}

absl::Status Queue::Reopen(const std::string& name, int64_t sweep, bool refining) {
  FRG_ASSIGN_OR_RETURN(std::vector<FlowRecord> stored, jobs_.Unfinished(sweep));
  const auto reopen = [&](const std::vector<int64_t>& ids) -> absl::StatusOr<std::vector<int64_t>> {
    FRG_RETURN_IF_ERROR(jobs_.Reopen(sweep, ids, refining));
    return jobs_.PendingFlows(sweep);
  };
  return Requeue("sweep " + name, std::move(stored), reopen);
}

absl::Status Queue::Requeue(
    const std::string& job, std::vector<FlowRecord> stored,
    absl::FunctionRef<absl::StatusOr<std::vector<int64_t>>(const std::vector<int64_t>&)> reopen) {
  std::unique_lock lock(order_mutex_);
  std::erase_if(stored, [&](const FlowRecord& flow) { return pending_.contains(flow.id); });
  lock.unlock();
  std::vector<const pb::Parameters*> points;
  std::vector<int64_t> ids;
  for (const FlowRecord& flow : stored) {
    points.push_back(&flow.request.parameters());
    ids.push_back(flow.id);
  }
  // The solver's version and the memory budget may have changed since.
  Needs needs(*this);
  std::vector<absl::Status> errors(stored.size());
  PreparePoints(job, points, find_system_, scheduler_, [&](size_t i) {
    FlowRecord& flow = stored[i];
    absl::StatusOr<FlowRecord> planned =
        Plan(flow.request.parameters(), flow.keep, flow.request.check(), needs);
    if (flow.crashes >= kMaxCrashes) {
      planned = absl::AbortedError("it crashed the daemon three times while running alone");
    }
    errors[i] = planned.status();
    if (!planned.ok()) return;
    flow.course = std::move(planned->course);
    jobs_.LookAhead(flow);
  });
  const size_t bytes = stored.empty() ? 0 : stored.size() * PendingBytes(stored.front());
  if (const absl::Status fits = needs.Check(/*beside=*/0, bytes); !fits.ok()) {
    return Within("a flow is pending", fits);
  }
  const std::shared_ptr<void> memory = scheduler_.HoldPending(bytes);

  lock.lock();
  FRG_ASSIGN_OR_RETURN(ids, reopen(ids));
  std::ranges::sort(ids);
  std::vector<FlowRecord> flows;
  for (size_t i = 0; i < stored.size(); ++i) {
    FlowRecord& flow = stored[i];
    if (pending_.contains(flow.id) || !std::ranges::binary_search(ids, flow.id)) continue;
    if (!errors[i].ok()) {
      Fail({flow}, errors[i]);
      continue;
    }
    flow.memory = memory;
    flows.push_back(std::move(flow));
    const std::lock_guard unrecorded_lock(unrecorded_mutex_);
    unrecorded_.erase(flows.back().id);
  }
  if (!flows.empty() && !jobs_.CatchUp(absl::MakeSpan(flows)).ok()) {
    for (FlowRecord& flow : flows) flow.Restart();
  }
  Enqueue(absl::MakeSpan(flows));
  return absl::OkStatus();
}

size_t Queue::MemoryOf(const Course::Step& step) const {
  return scheduler_.remote(*step.problem) ? 0 : step.problem->Memory(step.keep);
}

absl::StatusOr<FlowRecord> Queue::Plan(const pb::Parameters& requested, pb::Keep keep,
                                       pb::Check check, Needs& needs) const {
  if (!pb::Keep_IsValid(keep)) {
    return Invalid("keep is ", keep, ", but must be TRAJECTORY, LAST or SUMMARY");
  }
  return Guarded([&]() -> absl::StatusOr<FlowRecord> {
    FRG_ASSIGN_OR_RETURN(const ProblemPtr problem, Resolve(requested, find_system_));
    FlowRecord flow{.keep = keep == pb::KEEP_UNSPECIFIED ? problem->DefaultKeep() : keep};
    if (!HasVertex(requested)) flow.keep = pb::SUMMARY;
    *flow.request.mutable_parameters() = problem->Parameters();
    *flow.request.mutable_requested() = requested;
    const pb::Check by_default = GivesResolution(requested) ? pb::UNCHECKED : pb::CHECKED;
    flow.request.set_check(check == pb::CHECK_UNSPECIFIED ? by_default : check);
    flow.course = Course(
        {problem, flow.keep}, flow.request.check(),
        [this](const Course::Step& step) { return MemoryOf(step) <= scheduler_.memory_budget(); });
    for (const Course::Step& step : flow.course.Essentials()) {
      if (!step.problem) {
        return Invalid("converge has too few resolutions above ",
                       ResolutionOf(flow.request.parameters()), " to compare; start lower");
      }
      needs.Note(step, flow);
    }
    return flow;
  });
}

absl::StatusOr<FlowRecord> Queue::Prepare(const pb::Parameters& requested, pb::Keep keep,
                                          pb::Check check) const {
  const auto shown = scheduler_.Show([] { return "a flow is being prepared"; });
  Needs needs(*this);
  FRG_ASSIGN_OR_RETURN(FlowRecord flow, Plan(requested, keep, check, needs));
  FRG_RETURN_IF_ERROR(needs.Check(/*beside=*/0, /*pending=*/0));
  flow.memory = scheduler_.HoldPending(PendingBytes(flow));
  return flow;
}

absl::StatusOr<std::vector<FlowRecord>> Queue::Prepare(const std::vector<pb::Parameters>& points,
                                                       const pb::CreateSweepRequest& sweep) const {
  if (points.empty()) return std::vector<FlowRecord>();
  const std::string job = "sweep " + sweep.name();
  Needs needs(*this);
  const auto plan = [&](size_t i) -> absl::StatusOr<FlowRecord> {
    const pb::Check check = sweep.converge() ? pb::RESOLVING : pb::CHECK_UNSPECIFIED;
    absl::StatusOr<FlowRecord> flow = Plan(points[i], sweep.keep(), check, needs);
    if (!flow.ok()) return Within(absl::StrCat("point ", i + 1), flow.status());
    return flow;
  };
  auto shown = scheduler_.Show([&] { return job + " is being prepared"; });
  FRG_ASSIGN_OR_RETURN(const FlowRecord first, plan(0));
  shown.reset();

  // A sweep that cannot fit is still gone through, to learn all that it needs, but is not kept.
  const size_t bytes = points.size() * PendingBytes(first);
  const bool is_large = bytes > kNegligibleBytes;
  const bool may_fit = bytes + needs.bytes() <= scheduler_.memory_budget();
  if (may_fit && is_large)
    FRG_RETURN_IF_ERROR(scheduler_.CheckBesidePending(bytes + needs.bytes()));
  const std::shared_ptr<void> memory = scheduler_.HoldPending(may_fit ? bytes : 0);
  std::vector<FlowRecord> flows(may_fit ? points.size() : 0);
  std::vector<absl::Status> errors(points.size());
  std::atomic<size_t> known_error = points.size();  // later points need not be tried
  std::vector<const pb::Parameters*> pointers;
  pointers.reserve(points.size());
  for (const pb::Parameters& point : points) pointers.push_back(&point);
  PreparePoints(job, pointers, find_system_, scheduler_, [&](size_t i) {
    if (i > known_error) return;
    absl::StatusOr<FlowRecord> flow = plan(i);
    errors[i] = flow.status();
    if (!flow.ok()) known_error = i;
    if (!flow.ok() || !may_fit) return;
    flows[i] = *std::move(flow);
    flows[i].memory = memory;
    jobs_.LookAhead(flows[i]);
  });
  for (const absl::Status& error : errors) FRG_RETURN_IF_ERROR(error);
  FRG_RETURN_IF_ERROR(needs.Check(bytes, bytes));
  if (is_large) FRG_RETURN_IF_ERROR(scheduler_.CheckBesidePending(needs.bytes()));
  return flows;
}

absl::Status Queue::Admit(absl::Span<FlowRecord> flows, absl::FunctionRef<absl::Status()> record,
                          absl::Span<const int64_t> replaced) {
  const std::lock_guard lock(order_mutex_);
  if (scheduler_.pending() + flows.size() > kMaxPendingFlows) {
    return absl::ResourceExhaustedError(absl::StrCat("the queue takes ", kMaxPendingFlows,
                                                     " flows and has ", scheduler_.pending(),
                                                     "; wait for some to finish, or cancel them"));
  }
  FRG_RETURN_IF_ERROR(record());
  Drop(replaced);
  Enqueue(flows);
  return absl::OkStatus();
}

void Queue::Enqueue(absl::Span<FlowRecord> flows) {
  // Flows that share tables go together, so that they find them in the cache. Otherwise they keep
  // their order.
  std::unordered_map<std::string, size_t> groups;
  std::multimap<size_t, FlowRecord*> ordered;
  for (FlowRecord& flow : flows) {
    if (flow.course.done()) continue;
    const std::string shared = flow.course.next().problem->SharedKey();
    ordered.emplace(groups.try_emplace(shared, groups.size()).first->second, &flow);
  }
  for (const auto& [group, flow] : ordered) Schedule(std::move(*flow));
  changes_.Notify();
}

void Queue::Schedule(FlowRecord flow) {
  scheduler_.Add({.flow = flow.id,
                  .sweep = flow.sweep,
                  .step = flow.course.next(),
                  .suspect = flow.crashes.has_value(),
                  .begun = !flow.course.results().empty()});
  pending_.emplace(flow.id, std::move(flow));
}

absl::StatusOr<pb::Flow> Queue::Submit(FlowRecord flow, const std::string& request_id) {
  if (request_id.size() > 64) return Invalid("request_id is longer than 64 bytes");
  jobs_.LookAhead(flow);
  FRG_RETURN_IF_ERROR(Admit({&flow, 1}, [&] { return jobs_.AddFlow(flow, request_id); }));
  return Get(flow.id);
}

absl::Status Queue::Cancel(absl::Span<const int64_t> flows) {
  const std::lock_guard lock(order_mutex_);
  FRG_RETURN_IF_ERROR(jobs_.Cancel(flows));
  Drop(flows);
  return absl::OkStatus();
}

absl::Status Queue::Remove(int64_t flow) {
  const std::lock_guard lock(order_mutex_);
  FRG_RETURN_IF_ERROR(jobs_.GetFlow(flow).status());
  FRG_RETURN_IF_ERROR(jobs_.RemoveFlow(flow));
  Drop({flow});
  return absl::OkStatus();
}

void Queue::Forget(absl::Span<const int64_t> flows) {
  const std::lock_guard lock(order_mutex_);
  Drop(flows);
}

void Queue::Drop(absl::Span<const int64_t> flows) {
  scheduler_.Drop(flows);
  const std::lock_guard lock(unrecorded_mutex_);
  for (int64_t flow : flows) {
    pending_.erase(flow);
    recomputations_.erase(flow);
    unrecorded_.erase(flow);
  }
  changes_.Notify();
}

absl::Status Queue::Recompute(const std::vector<Course::Step>& steps, const KeepGoing& keep_going) {
  size_t bytes = 0;
  for (const Course::Step& step : steps) bytes = std::max(bytes, MemoryOf(step));
  FRG_RETURN_IF_ERROR(scheduler_.CheckMemory(bytes));
  Recomputation recomputation{steps.size()};
  std::vector<int64_t> demands;
  const absl::Cleanup forget = [&] { Forget(demands); };
  {
    const std::lock_guard lock(order_mutex_);
    const int64_t sweep = steps.size() == 1 ? kNoSweep : next_own_demand_;
    for (const Course::Step& step : steps) {
      demands.push_back(next_own_demand_++);
      recomputations_[demands.back()] = &recomputation;
      scheduler_.Add({demands.back(), sweep, step});
    }
  }
  changes_.Notify();
  return changes_.Await(keep_going, [&]() -> absl::StatusOr<bool> {
    const std::lock_guard lock(order_mutex_);
    FRG_RETURN_IF_ERROR(recomputation.status);
    return recomputation.left == 0;
  });
}

std::vector<TaskPtr> Queue::ClaimRemote() {
  const std::lock_guard lock(order_mutex_);
  return scheduler_.ClaimRemote();
}

absl::StatusOr<std::map<int64_t, Queue::Advanced>> Queue::Advance(
    const Task& task, const pb::Flow& summary, std::unique_lock<std::mutex>& lock) {
  std::map<int64_t, Advanced> advanced;
  // Further flows may join the task while the lock is released.
  while (true) {
    std::vector<FlowRecord*> behind;
    for (int64_t id : scheduler_.Settled(task)) {
      const auto found = pending_.find(id);
      if (found == pending_.end()) continue;
      const ProblemPtr& step = found->second.course.next().problem;
      if (advanced[id].step == step) continue;
      advanced[id] = {step, found->second};
      behind.push_back(&advanced[id].flow);
    }
    if (behind.empty()) return advanced;
    lock.unlock();
    const absl::Status status = Stoppable(Until(task.stop.get_token()), [&] {
      for (FlowRecord* flow : behind) {
        flow->Record(summary);
        jobs_.LookAhead(*flow);
      }
      return absl::OkStatus();
    });
    lock.lock();
    FRG_RETURN_IF_ERROR(status);
  }
}

void Queue::Finish(const TaskPtr& task, const absl::StatusOr<stored::Result>& result) {
  std::unique_lock lock(order_mutex_);
  auto advanced = result.ok() ? Advance(*task, result->summary(), lock) : result.status();
  std::vector<FlowRecord> flows;
  scheduler_.Finish(task, [&](const std::vector<int64_t>& demands) {
    absl::Status status = advanced.status();
    // When the daemon stops, the flows stay pending for its next start.
    if (demands.empty() || absl::IsCancelled(status)) return;
    computed_ += static_cast<int>(result.ok());
    std::vector<FlowRecord> before;
    for (int64_t demand : demands) {
      auto flow = pending_.extract(demand);
      if (!flow) continue;
      before.push_back(std::move(flow.mapped()));
      if (status.ok()) flows.push_back(std::move(advanced->at(demand).flow));
    }
    if (status.ok()) status = results_.Publish(task->key, *result, flows);
    if (!status.ok()) {
      flows.clear();
      Fail(before, status);
    }
    for (int64_t demand : demands) {
      const auto waiter = recomputations_.extract(demand);
      if (!waiter) continue;
      --waiter.mapped()->left;
      waiter.mapped()->status.Update(status);
    }
  });
  for (FlowRecord& flow : flows) {
    if (!flow.course.done()) Schedule(std::move(flow));
  }
  changes_.Notify();
}

void Queue::Fail(const std::vector<FlowRecord>& flows, const absl::Status& why) {
  std::map<std::string, std::vector<int64_t>> by_error;
  std::map<int64_t, int64_t> sweeps;
  for (const FlowRecord& flow : flows) {
    const std::string where =
        flow.course.results().empty()
            ? ""
            : absl::StrCat("at ", ResolutionOf(flow.course.next().problem->Parameters()), ": ");
    by_error[absl::StrCat(where, why.message())].push_back(flow.id);
    sweeps[flow.id] = flow.sweep;
  }
  for (const auto& [error, ids] : by_error) {
    spdlog::error("flow {} failed: {}", ids.front(), error);
    if (jobs_.Fail(ids, FailureOf(why), error).ok()) continue;
    const std::lock_guard lock(unrecorded_mutex_);
    for (int64_t id : ids) unrecorded_[id] = {sweeps[id], error, FailureOf(why)};
  }
}

absl::StatusOr<pb::Flow> Queue::Get(int64_t id) const {
  FRG_ASSIGN_OR_RETURN(pb::Flow flow, jobs_.GetFlow(id));
  flow.clear_arrays();
  Refresh(flow);
  return flow;
}

absl::StatusOr<pb::Flow> Queue::Await(int64_t id, const KeepGoing& keep_going) const {
  pb::Flow flow;
  FRG_RETURN_IF_ERROR(changes_.Await(keep_going, [&]() -> absl::StatusOr<bool> {
    FRG_ASSIGN_OR_RETURN(flow, Get(id));
    return HasEnded(flow.state());
  }));
  if (flow.state() == pb::SUCCEEDED) return flow;
  return absl::AbortedError(absl::StrCat(
      "flow ", id, flow.state() == pb::FAILED ? " failed: " : " was cancelled", flow.error()));
}

void Queue::Refresh(pb::Flow& flow) const {
  if (flow.state() != pb::QUEUED) return;
  if (const auto progress = scheduler_.ProgressOf(flow.id())) {
    flow.set_state(pb::RUNNING);
    *flow.mutable_progress() = *progress;
  }
  const std::lock_guard lock(unrecorded_mutex_);
  if (const auto failure = unrecorded_.find(flow.id()); failure != unrecorded_.end()) {
    flow.set_state(pb::FAILED);
    flow.set_error(failure->second.error);
    flow.set_failure(failure->second.kind);
  }
}

void Queue::Refresh(std::optional<int64_t> sweep, pb::Counts& counts) const {
  const std::lock_guard lock(unrecorded_mutex_);
  const auto failed = std::min<uint32_t>(
      counts.pending(),
      std::count_if(unrecorded_.begin(), unrecorded_.end(),
                    [&](const auto& entry) { return !sweep || entry.second.sweep == *sweep; }));
  counts.set_pending(counts.pending() - failed);
  counts.set_failed(counts.failed() + failed);
}

}  // namespace frg
