#include "server/jobs/queue.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "server/jobs/crash_log.h"
#include "server/trajectory/compute.h"
#include "server/trajectory/request.h"

namespace frg {

absl::Status Queue::Resume(std::optional<int64_t> sweep) {
  const std::lock_guard lock(order_mutex_);
  FRG_ASSIGN_OR_RETURN(std::vector<FlowRecord> flows, jobs_.Pending(sweep));
  for (FlowRecord& flow : flows) {
    // The solver's version and the memory budget may have changed since.
    absl::StatusOr<FlowRecord> checked = Prepare(flow.request.parameters(), flow.keep);
    if (absl::IsOutOfRange(checked.status())) {
      return Within(absl::StrCat("flow ", flow.id, " is pending"), checked.status());
    }
    if (flow.crashes >= kMaxCrashes) {
      checked = absl::AbortedError("it crashed the daemon three times while running alone");
    }
    flow.pending = checked.ok();
    if (checked.ok()) {
      flow.key = checked->key;
      const std::lock_guard unrecorded_lock(unrecorded_mutex_);
      unrecorded_.erase(flow.id);
    } else {
      Fail({{flow.id}, {flow.sweep}}, checked.status());
    }
  }
  Enqueue(absl::MakeSpan(flows));
  return absl::OkStatus();
}

absl::StatusOr<FlowRecord> Queue::Prepare(const pb::Parameters& requested, pb::Keep keep) const {
  if (!pb::Keep_IsValid(keep)) {
    return Invalid("keep is ", keep, ", but must be TRAJECTORY, LAST or SUMMARY");
  }
  FRG_ASSIGN_OR_RETURN(const FlowParameters parameters, Resolve(requested));
  FlowRecord flow{.keep = keep == pb::KEEP_UNSPECIFIED ? pb::TRAJECTORY : keep,
                  .key = parameters.Key()};
  if (!scheduler_.remote(parameters)) {
    FRG_RETURN_IF_ERROR(scheduler_.CheckMemory(FlowMemory(parameters, flow.keep)));
  }
  *flow.request.mutable_parameters() = ToMessage(parameters);
  *flow.request.mutable_requested() = requested;
  return flow;
}

absl::Status Queue::Admit(absl::Span<FlowRecord> flows, absl::FunctionRef<absl::Status()> record) {
  const std::lock_guard lock(order_mutex_);
  if (scheduler_.pending() + flows.size() > kMaxPendingFlows) {
    return absl::ResourceExhaustedError(absl::StrCat("the queue takes ", kMaxPendingFlows,
                                                     " flows and has ", scheduler_.pending(),
                                                     "; wait for some to finish, or cancel them"));
  }
  FRG_RETURN_IF_ERROR(record());
  Enqueue(flows);
  return absl::OkStatus();
}

void Queue::Enqueue(absl::Span<FlowRecord> flows) {
  // Flows of one band go together, so that they find its table in the cache. Otherwise they keep
  // their order.
  std::unordered_map<std::string, size_t> bands;
  std::multimap<size_t, std::pair<const FlowRecord*, FlowParameters>> ordered;
  for (const FlowRecord& flow : flows) {
    if (!flow.pending) continue;
    const FlowParameters parameters = *Resolve(flow.request.parameters());
    const size_t band = bands.try_emplace(parameters.BandKey(), bands.size()).first->second;
    ordered.emplace(band, std::pair{&flow, parameters});
  }
  for (const auto& [band, entry] : ordered) scheduler_.Add(*entry.first, entry.second);
  changes_.Notify();
}

absl::StatusOr<pb::Flow> Queue::Submit(FlowRecord flow, const std::string& request_id) {
  if (request_id.size() > 64) return Invalid("request_id is longer than 64 bytes");
  FRG_RETURN_IF_ERROR(Admit({&flow, 1}, [&] { return jobs_.AddFlow(flow, request_id); }));
  return Get(flow.id);
}

absl::Status Queue::Cancel(absl::Span<const int64_t> flows) {
  const std::lock_guard lock(order_mutex_);
  FRG_RETURN_IF_ERROR(jobs_.End(flows, pb::CANCELLED, std::nullopt));
  Forget(flows);
  return absl::OkStatus();
}

absl::Status Queue::Remove(absl::Span<const int64_t> flows) {
  const std::lock_guard lock(order_mutex_);
  FRG_RETURN_IF_ERROR(jobs_.RemoveFlows(flows));
  Forget(flows);
  return absl::OkStatus();
}

void Queue::Forget(absl::Span<const int64_t> flows) {
  scheduler_.Drop(flows);
  const std::lock_guard lock(unrecorded_mutex_);
  for (int64_t flow : flows) unrecorded_.erase(flow);
  changes_.Notify();
}

std::vector<TaskPtr> Queue::ClaimRemote() {
  const std::lock_guard lock(order_mutex_);
  return scheduler_.ClaimRemote();
}

void Queue::Finish(const TaskPtr& task, const absl::StatusOr<stored::Result>& result) {
  const std::lock_guard lock(order_mutex_);
  scheduler_.Finish(task, [&](const Scheduler::Settled& settled) {
    // When the daemon stops, the flows stay pending for its next start.
    if (settled.flows.empty() || absl::IsCancelled(result.status())) return;
    computed_ += static_cast<int>(result.ok());
    const absl::Status status =
        result.ok() ? results_.Publish(task->key, *result, settled.flows) : result.status();
    if (!status.ok()) Fail(settled, status);
  });
  changes_.Notify();
}

void Queue::Fail(const Scheduler::Settled& settled, const absl::Status& why) {
  const std::string error(why.message());
  spdlog::error("flow {} failed: {}", settled.flows.front(), error);
  if (jobs_.End(settled.flows, pb::FAILED, error).ok()) return;
  const std::lock_guard lock(unrecorded_mutex_);
  for (size_t i = 0; i < settled.flows.size(); ++i) {
    unrecorded_[settled.flows[i]] = {settled.sweeps[i], error};
  }
}

absl::StatusOr<pb::Flow> Queue::Get(int64_t id) const {
  FRG_ASSIGN_OR_RETURN(pb::Flow flow, jobs_.GetFlow(id));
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
