#include "server/jobs/sweeps.h"

#include <google/protobuf/util/message_differencer.h>
#include <spdlog/spdlog.h>

#include "common/numbers.h"
#include "server/jobs/grid.h"
#include "server/jobs/names.h"

namespace frg {
namespace {

absl::Status CheckRefinement(const pb::CreateSweepRequest& request, const pb::Parameters& point) {
  for (const auto& [name, width] : request.refine()) {
    if (name == "nk" || !GetParameter(point, name)) {
      return Invalid("refine names '", name.substr(0, 40),
                     "', but must name a continuous parameter that the sweep sets");
    }
    for (const pb::Sample::Side& side : request.grid().sample().box()) {
      if (side.parameter() == name) continue;
      return Invalid("refine names ", name,
                     ", but needs points that differ in that alone, and these are sampled in ",
                     side.parameter().substr(0, 40), "; use first:last:count");
    }
    if (!(width >= 1e-6 && std::isfinite(width))) {
      return Invalid("refine has the width ", Shortest(width), ", but it must be at least 1e-6");
    }
  }
  return absl::OkStatus();
}

}  // namespace

Sweeps::Sweeps(JobStore& jobs, Queue& queue, Changes& changes)
    : jobs_(jobs),
      queue_(queue),
      changes_(changes),
      refiner_([this](const std::stop_token& stop) { RefineUntil(stop); }) {}

absl::StatusOr<std::vector<FlowRecord>> Sweeps::Prepare(const std::vector<pb::Parameters>& points,
                                                        pb::Keep keep) const {
  std::vector<FlowRecord> flows;
  for (const pb::Parameters& point : points) {
    absl::StatusOr<FlowRecord> flow = queue_.Prepare(point, keep);
    if (!flow.ok()) return Within(absl::StrCat("point ", flows.size() + 1), flow.status());
    flows.push_back(*std::move(flow));
  }
  return flows;
}

absl::StatusOr<pb::Sweep> Sweeps::Create(pb::CreateSweepRequest request,
                                         const KeepGoing& keep_going) {
  FRG_RETURN_IF_ERROR(CheckName(request.name()));
  return CreateOwn(std::move(request), keep_going);
}

absl::StatusOr<pb::Sweep> Sweeps::CreateOwn(pb::CreateSweepRequest request,
                                            const KeepGoing& keep_going) {
  if (request.keep() == pb::KEEP_UNSPECIFIED) request.set_keep(pb::TRAJECTORY);
  FRG_ASSIGN_OR_RETURN(const auto points, ExpandGrid(request.grid()));
  FRG_RETURN_IF_ERROR(CheckRefinement(request, points.front()));
  FRG_ASSIGN_OR_RETURN(auto flows, Prepare(points, request.keep()));
  FRG_RETURN_IF_ERROR(keep_going());

  const std::lock_guard lock(create_mutex_);
  if (const auto existing = jobs_.GetSweep(request.name()); existing.ok()) {
    FRG_RETURN_IF_ERROR(Reopen(*existing, request, points.size()));
  } else {
    const auto span = absl::MakeSpan(flows);
    FRG_RETURN_IF_ERROR(queue_.Admit(span, [&] { return jobs_.AddSweep(request, span); }));
  }
  return Get(request.name());
}

absl::Status Sweeps::Reopen(const SweepRecord& existing, const pb::CreateSweepRequest& request,
                            size_t points) {
  FRG_ASSIGN_OR_RETURN(const auto earlier, jobs_.GetSweepRequest(existing.id));
  if (!google::protobuf::util::MessageDifferencer::Equals(earlier, request)) {
    return JobStore::NameTaken(request.name());
  }
  // Added again, they would come last, and the rows would no longer follow the grid.
  if (existing.sweep.counts().total() < points) {
    return absl::AlreadyExistsError(
        absl::StrCat("flows have been removed from sweep '", request.name(),
                     "'; run it under a new name, and the others will come from the cache"));
  }
  FRG_RETURN_IF_ERROR(jobs_.Reopen(existing.id, !request.refine().empty()));
  return queue_.Resume(existing.id);
}

absl::StatusOr<pb::Sweep> Sweeps::Get(const std::string& name) const {
  FRG_ASSIGN_OR_RETURN(const SweepRecord record, jobs_.GetSweep(name));
  return Describe(record);
}

pb::Sweep Sweeps::Describe(const SweepRecord& record) const {
  pb::Sweep sweep = record.sweep;
  pb::Counts& counts = *sweep.mutable_counts();
  queue_.Refresh(record.id, counts);
  // Refinement waits for the store, so it never goes on after a failure that is not recorded.
  const bool refining = record.refining && counts.pending() == record.sweep.counts().pending();
  sweep.set_state(counts.pending() > 0 || refining ? pb::RUNNING
                  : counts.cancelled() > 0         ? pb::CANCELLED
                  : counts.failed() > 0            ? pb::FAILED
                                                   : pb::SUCCEEDED);
  return sweep;
}

absl::Status Sweeps::Cancel(const std::string& name) {
  FRG_ASSIGN_OR_RETURN(const SweepRecord record, jobs_.GetSweep(name));
  FRG_RETURN_IF_ERROR(jobs_.StopRefining(record.id));
  FRG_ASSIGN_OR_RETURN(const auto flows, jobs_.FlowIds(record.id, pb::QUEUED));
  return queue_.Cancel(flows);
}

absl::Status Sweeps::Remove(const std::string& name, const KeepGoing& keep_going) {
  const std::lock_guard lock(create_mutex_);
  FRG_RETURN_IF_ERROR(Cancel(name));
  FRG_ASSIGN_OR_RETURN(const SweepRecord record, jobs_.GetSweep(name));
  FRG_ASSIGN_OR_RETURN(const auto flows, jobs_.FlowIds(record.id, std::nullopt));
  // In short commits: other jobs go on meanwhile, and each needs little room on a full disk.
  constexpr size_t kFlowsPerCommit = 32;
  for (size_t i = 0; i < flows.size(); i += kFlowsPerCommit) {
    FRG_RETURN_IF_ERROR(keep_going());
    FRG_RETURN_IF_ERROR(queue_.Remove(absl::MakeSpan(flows).subspan(i, kFlowsPerCommit)));
  }
  return jobs_.RemoveEmptySweep(record.id);
}

absl::StatusOr<std::vector<pb::Flow>> Sweeps::Await(const std::string& name,
                                                    const KeepGoing& keep_going) const {
  int64_t id = 0;
  FRG_RETURN_IF_ERROR(changes_.Await(keep_going, [&]() -> absl::StatusOr<bool> {
    FRG_ASSIGN_OR_RETURN(const SweepRecord record, jobs_.GetSweep(name));
    id = record.id;
    return HasEnded(Describe(record).state());
  }));
  return jobs_.FlowsOf(id);
}

absl::Status Sweeps::Refine(int64_t sweep) {
  FRG_ASSIGN_OR_RETURN(const auto request, jobs_.GetSweepRequest(sweep));
  FRG_ASSIGN_OR_RETURN(const auto known, jobs_.FlowsOf(sweep));
  auto points = BorderMidpoints(known, {request.refine().begin(), request.refine().end()});
  if (known.size() + points.size() > kMaxSweepFlows) {
    spdlog::warn("sweep {} is refined no further: it would exceed {} flows", request.name(),
                 kMaxSweepFlows);
    points.clear();
  }
  auto flows = Prepare(points, request.keep());
  if (points.empty() || !flows.ok()) {
    FRG_RETURN_IF_ERROR(jobs_.StopRefining(sweep));
    changes_.Notify();
    return flows.status();
  }
  const auto span = absl::MakeSpan(*flows);
  return queue_.Admit(span, [&] { return jobs_.ExtendSweep(sweep, span); });
}

void Sweeps::RefineUntil(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [&] { changes_.Notify(); });
  absl::Status last;
  const auto refine_all = [&]() -> absl::StatusOr<bool> {
    const auto sweeps = jobs_.SweepsToRefine();
    absl::Status status = sweeps.status();
    for (int64_t sweep : sweeps.value_or(std::vector<int64_t>())) status.Update(Refine(sweep));
    if (!status.ok() && status != last) spdlog::warn("cannot refine: {}", status.ToString());
    last = status;
    return stop.stop_requested();
  };
  changes_.Await(absl::OkStatus, refine_all).IgnoreError();
}

}  // namespace frg
