#include "server/jobs/sweeps.h"

#include <google/protobuf/util/message_differencer.h>
#include <spdlog/spdlog.h>

#include "common/numbers.h"
#include "server/jobs/grid.h"
#include "server/jobs/names.h"
#include "server/store/upgrade.h"

namespace frg {
namespace {

absl::Status CheckRefinement(const pb::CreateSweepRequest& request, const pb::Parameters& point) {
  for (const auto& [name, width] : request.refine()) {
    if (ParameterOf(SolverOf(point), name).whole() || !GetParameter(point, name)) {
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
      tender_([this](const std::stop_token& stop) { TendUntil(stop); }) {}

std::shared_ptr<void> Sweeps::Claim(const std::string& name) {
  std::unique_lock lock(claims_mutex_);
  while (!claimed_.insert(name).second) {
    unclaimed_.wait_for(lock, std::chrono::milliseconds(20));
    PollStop();
  }
  return {nullptr, [this, name](void* /*nothing*/) {
            const std::lock_guard release_lock(claims_mutex_);
            claimed_.erase(name);
            unclaimed_.notify_all();
          }};
}

absl::StatusOr<pb::Sweep> Sweeps::Create(const pb::CreateSweepRequest& request,
                                         const KeepGoing& keep_going) {
  FRG_RETURN_IF_ERROR(CheckName(request.name()));
  return Stoppable(keep_going, [&] { return Add(request, keep_going, /*model=*/std::nullopt); });
}

absl::Status Sweeps::CreateOwn(const Own& sweep, const KeepGoing& keep_going) {
  // The store keeps every sweep as the request that makes it.
  pb::CreateSweepRequest request;
  request.set_name(sweep.name);
  request.set_keep(sweep.keep);
  pb::Grid& grid = *request.mutable_grid();
  for (const pb::Parameters& point : sweep.points) {
    pb::Parameters& added = *grid.add_points() = point;
    CopySolverAndSystem(point, *grid.mutable_base());
    added.clear_solver();
    added.clear_system();
    added.clear_system_id();
  }
  return Stoppable(keep_going, [&] { return Add(request, keep_going, sweep.model).status(); });
}

absl::StatusOr<pb::Sweep> Sweeps::Add(const pb::CreateSweepRequest& request,
                                      const KeepGoing& keep_going, std::optional<int64_t> model) {
  FRG_ASSIGN_OR_RETURN(auto points, ExpandGrid(request.grid()));
  FRG_RETURN_IF_ERROR(CheckRefinement(request, points.front()));
  const auto claim = Claim(request.name());
  const auto existing = jobs_.GetSweep(request.name());
  if (existing.ok()) {
    FRG_ASSIGN_OR_RETURN(const bool switches, Switches(*existing, request));
    if (!IsOutdated(*existing->solver)) {
      FRG_RETURN_IF_ERROR(Reopen(*existing, request, switches));
      return Get(request.name());
    }
  }
  FRG_ASSIGN_OR_RETURN(auto flows, queue_.Prepare(std::exchange(points, {}), request));
  FRG_RETURN_IF_ERROR(keep_going());
  if (existing.ok()) FRG_RETURN_IF_ERROR(Retire(*existing, request.name()));
  const Course& first = flows.front().course;
  const NewSweep sweep{
      request, first.done() ? first.answered().Version() : first.next().problem->Version(), model};
  const auto span = absl::MakeSpan(flows);
  FRG_RETURN_IF_ERROR(queue_.Admit(span, [&] { return jobs_.AddSweep(sweep, span); }));
  return Get(request.name());
}

absl::StatusOr<bool> Sweeps::Switches(const SweepRecord& existing,
                                      const pb::CreateSweepRequest& request) {
  FRG_ASSIGN_OR_RETURN(auto earlier, jobs_.GetSweepRequest(existing.id));
  const bool switches = request.converge() != earlier.converge();
  earlier.set_converge(request.converge());
  const auto keep = [](const pb::CreateSweepRequest& sweep) {
    return sweep.keep() == pb::KEEP_UNSPECIFIED ? pb::TRAJECTORY : sweep.keep();
  };
  if (keep(earlier) == keep(request)) earlier.set_keep(request.keep());
  if (!google::protobuf::util::MessageDifferencer::Equals(earlier, request)) {
    return JobStore::NameTaken(request.name());
  }
  return switches;
}

absl::Status Sweeps::Retire(const SweepRecord& existing, const std::string& name) {
  if (name.starts_with(kOwnPrefix)) return jobs_.RemoveSweep(existing.id);
  return jobs_.RenameSweep(existing.id,
                           absl::StrCat(name, " (solver version ", existing.solver->number, ")"));
}

absl::Status Sweeps::Reopen(const SweepRecord& existing, const pb::CreateSweepRequest& request,
                            bool switches) {
  // Added again, they would come last, and the rows would no longer follow the grid.
  if (existing.sweep.counts().removed() > 0 && !request.converge()) {
    return absl::AlreadyExistsError(
        absl::StrCat("flows have been removed from sweep '", request.name(),
                     "'; run it under a new name, and the others will come from the cache"));
  }
  if (switches) FRG_RETURN_IF_ERROR(SwitchConverge(existing.id, request));
  return queue_.Reopen(request.name(), existing.id, !request.refine().empty());
}

// The flows start their courses again, and find in the cache what they have done so far. Without
// converge, those that have succeeded keep their finer results.
absl::Status Sweeps::SwitchConverge(int64_t sweep, const pb::CreateSweepRequest& request) {
  FRG_ASSIGN_OR_RETURN(const auto known, jobs_.FlowsOf(sweep));
  std::vector<pb::Parameters> points;
  std::vector<int64_t> ids;
  for (const pb::Flow& flow : known) {
    if (!request.converge() && flow.state() == pb::SUCCEEDED) continue;
    points.push_back(flow.requested());
    ids.push_back(flow.id());
  }
  FRG_ASSIGN_OR_RETURN(auto flows, queue_.Prepare(points, request));
  for (size_t i = 0; i < flows.size(); ++i) {
    flows[i].id = ids[i];
    flows[i].sweep = sweep;
  }
  const auto span = absl::MakeSpan(flows);
  return queue_.Admit(
      span, [&] { return jobs_.ReplaceSweep(sweep, request, span); }, ids);
}

absl::StatusOr<pb::Sweep> Sweeps::Get(const std::string& name) const {
  FRG_ASSIGN_OR_RETURN(const SweepRecord record, jobs_.GetSweep(name));
  return Describe(record);
}

absl::StatusOr<Sweeps::Origin> Sweeps::OriginOf(const std::string& name) const {
  FRG_ASSIGN_OR_RETURN(const SweepRecord record, jobs_.GetSweep(name));
  FRG_ASSIGN_OR_RETURN(pb::CreateSweepRequest request, jobs_.GetSweepRequest(record.id));
  return Origin{record.id, std::move(request)};
}

absl::StatusOr<std::vector<pb::Sweep>> Sweeps::StartingWith(const std::string& prefix) const {
  FRG_ASSIGN_OR_RETURN(const auto records, jobs_.SweepsStartingWith(prefix));
  std::vector<pb::Sweep> sweeps;
  sweeps.reserve(records.size());
  for (const SweepRecord& record : records) sweeps.push_back(Describe(record));
  return sweeps;
}

absl::StatusOr<std::vector<pb::Flow>> Sweeps::FlowsAfter(int64_t sweep,
                                                         std::optional<int64_t> after,
                                                         int limit) const {
  return jobs_.ListFlows({.sweep = sweep, .after = after, .limit = limit});
}

pb::Sweep Sweeps::Describe(const SweepRecord& record) const {
  pb::Sweep sweep = record.sweep;
  pb::Counts& counts = *sweep.mutable_counts();
  queue_.Refresh(record.id, counts);
  // Refinement waits for the store, so it never goes on after a failure that is not recorded.
  const bool refining = record.refining && counts.pending() == record.sweep.counts().pending();
  if (counts.pending() > 0 || refining) {
    sweep.set_state(pb::RUNNING);
  } else if (counts.cancelled() > 0) {
    sweep.set_state(pb::CANCELLED);
  } else {
    sweep.set_state(
        record.refinement_end.value_or(counts.failed() > 0 ? pb::FAILED : pb::SUCCEEDED));
  }
  if (record.solver && IsOutdated(*record.solver)) sweep.set_note(NoteOnOutdated(*record.solver));
  return sweep;
}

absl::Status Sweeps::Cancel(const std::string& name) {
  FRG_ASSIGN_OR_RETURN(const SweepRecord record, jobs_.GetSweep(name));
  FRG_RETURN_IF_ERROR(jobs_.EndRefinement(record.id, pb::CANCELLED));
  FRG_ASSIGN_OR_RETURN(const auto flows, jobs_.PendingFlows(record.id));
  return queue_.Cancel(flows);
}

absl::Status Sweeps::Remove(const std::string& name) {
  const auto claim = Claim(name);
  FRG_ASSIGN_OR_RETURN(const SweepRecord record, jobs_.GetSweep(name));
  return jobs_.RemoveSweep(record.id);
}

absl::Status Sweeps::Purge(const KeepGoing& keep_going) {
  FRG_ASSIGN_OR_RETURN(const auto sweeps, jobs_.SweepsToPurge());
  for (int64_t sweep : sweeps) {
    FRG_ASSIGN_OR_RETURN(const auto flows, jobs_.PendingFlows(sweep));
    queue_.Forget(flows);
  }
  for (int64_t sweep : sweeps) {
    for (bool more = true; more;) {
      FRG_RETURN_IF_ERROR(keep_going());
      FRG_ASSIGN_OR_RETURN(more, jobs_.PurgeSome(sweep));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> Sweeps::AwaitEnd(const std::string& name,
                                         const KeepGoing& keep_going) const {
  int64_t id = 0;
  FRG_RETURN_IF_ERROR(changes_.Await(keep_going, [&]() -> absl::StatusOr<bool> {
    FRG_ASSIGN_OR_RETURN(const SweepRecord record, jobs_.GetSweep(name));
    id = record.id;
    return HasEnded(Describe(record).state());
  }));
  return id;
}

absl::StatusOr<std::vector<pb::Flow>> Sweeps::Await(const std::string& name,
                                                    const KeepGoing& keep_going) const {
  FRG_ASSIGN_OR_RETURN(const int64_t id, AwaitEnd(name, keep_going));
  FRG_ASSIGN_OR_RETURN(auto flows, jobs_.FlowsOf(id));
  // A removal between two pages would leave a part.
  FRG_ASSIGN_OR_RETURN(const SweepRecord now, jobs_.GetSweep(name));
  if (now.id != id) return absl::AbortedError(absl::StrCat("sweep ", name, " has been removed"));
  return flows;
}

absl::Status Sweeps::Refine(int64_t sweep) {
  FRG_ASSIGN_OR_RETURN(const auto request, jobs_.GetSweepRequest(sweep));
  FRG_ASSIGN_OR_RETURN(const auto known, jobs_.FlowsOf(sweep));
  auto points = BorderMidpoints(known, Sorted(request.refine()));
  auto flows = queue_.Prepare(points, request);
  // Other sweeps will make room.
  if (absl::IsResourceExhausted(flows.status())) return flows.status();
  if (known.size() + points.size() > kMaxSweepFlows) {
    flows = Invalid("it would take more than ", kMaxSweepFlows, " flows; give it a larger width");
  }
  // The two rules would differ at a border that is none.
  if (std::ranges::any_of(known, [](const pb::Flow& flow) { return IsOutdated(flow); })) {
    flows = Invalid("the solver has changed meanwhile; run the same command again");
  }
  if (flows.ok() && !flows->empty()) {
    const auto span = absl::MakeSpan(*flows);
    return queue_.Admit(span, [&] { return jobs_.ExtendSweep(sweep, span); });
  }
  FRG_RETURN_IF_ERROR(flows.ok()
                          ? jobs_.EndRefinement(sweep, pb::SUCCEEDED)
                          : jobs_.EndRefinement(sweep, pb::FAILED,
                                                absl::StrCat("its refinement is unfinished: ",
                                                             flows.status().message())));
  changes_.Notify();
  return absl::OkStatus();
}

void Sweeps::TendUntil(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [&] { changes_.Notify(); });
  const KeepGoing running = Until(stop);
  absl::Status last;
  const auto tend = [&]() -> absl::StatusOr<bool> {
    const auto sweeps = jobs_.SweepsToRefine();
    absl::Status status = sweeps.status();
    for (int64_t sweep : sweeps.value_or(std::vector<int64_t>())) {
      status.Update(Stoppable(running, [&] { return Refine(sweep); }));
    }
    status.Update(Purge(running));
    if (!status.ok() && !absl::IsCancelled(status) && status != last) {
      spdlog::warn("cannot refine or purge a sweep: {}", status.ToString());
    }
    last = status;
    return false;
  };
  changes_.Await(running, tend).IgnoreError();
}

}  // namespace frg
