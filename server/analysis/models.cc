#include "server/analysis/models.h"

#include <spdlog/spdlog.h>

#include "server/analysis/model_description.h"
#include "server/analysis/training_flows.h"
#include "server/analysis/training_job.h"
#include "server/analysis/training_plan.h"
#include "server/jobs/crash_log.h"
#include "server/jobs/names.h"
#include "server/jobs/paging.h"
#include "server/store/upgrade.h"
#include "server/system/canonical.h"

namespace frg {
namespace {

constexpr int kMaxPendingModels = 100;
constexpr size_t kLoadedModels = 4;

}  // namespace

Models::Models(Engine& engine)
    : engine_(engine),
      store_(engine.NewModelStore()),
      trainer_([this](const std::stop_token& stop) { TrainUntil(stop); }) {}

absl::StatusOr<pb::Model> Models::Train(pb::TrainRequest request, const KeepGoing& keep_going) {
  FRG_RETURN_IF_ERROR(CheckTrainRequest(request));
  FRG_ASSIGN_OR_RETURN(const auto pending, store_.Find({.state = pb::QUEUED}));
  if (pending.size() >= kMaxPendingModels) {
    return absl::ResourceExhaustedError(
        absl::StrCat(kMaxPendingModels, " trainings are waiting already"));
  }
  std::shared_ptr<const Surrogate> start;
  if (!request.start_from().empty()) {
    FRG_ASSIGN_OR_RETURN(start, Load(request.start_from()));
    request.set_start_from(IdOf(start->model()));
  }
  pb::Model model;
  model.set_name(request.name());
  model.set_state(pb::QUEUED);
  *model.mutable_request() = request;
  FRG_RETURN_IF_ERROR(Plan(start.get(), keep_going, model));
  FRG_ASSIGN_OR_RETURN(const ModelRecord record, store_.Add(model, {}));
  engine_.changes().Notify();
  return record.model;
}

absl::Status Models::Plan(const Surrogate* start, const KeepGoing& keep_going, pb::Model& model) {
  const FlowSource source{engine_, keep_going};
  const pb::TrainRequest& request = model.request();
  pb::Sweep fine;
  if (!request.fine().empty()) {
    FRG_ASSIGN_OR_RETURN(fine, engine_.sweeps().Get(request.fine()));
  }
  if (request.has_box()) return DescribeBox(source.finder(), model);
  FRG_ASSIGN_OR_RETURN(const pb::Sweep sweep, engine_.sweeps().Get(request.sweep()));
  if (!HasEnded(sweep.state())) return absl::OkStatus();
  FRG_ASSIGN_OR_RETURN(auto flows, source.Await({request.sweep()}));
  if (NeedsRenewal(flows)) return absl::OkStatus();
  FRG_RETURN_IF_ERROR(PlanTraining(source, std::move(flows), start, model));
  return fine.state() == pb::SUCCEEDED ? AwaitFineFlows(source, model).status() : absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Surrogate>> Models::Assemble(pb::Model model, Arrays arrays) {
  FRG_ASSIGN_OR_RETURN(StateSpacePtr space, SpaceOf(model, engine_.systems().Finder()));
  return Surrogate::Load(std::move(model), std::move(space), std::move(arrays));
}

absl::StatusOr<pb::Model> Models::ForExport(const Surrogate& surrogate) {
  pb::Model model = surrogate.model();
  if (!NamesASystem(model.fixed())) return model;
  FRG_ASSIGN_OR_RETURN(const System::Pointer system, engine_.systems().Finder()(model.fixed()));
  model.set_system_text(ToToml(system->canonical()));
  return model;
}

absl::StatusOr<pb::Model> Models::Import(pb::Model model, Arrays arrays) {
  FRG_RETURN_IF_ERROR(CheckName(model.name()));
  if (!model.system_text().empty()) {
    pb::DefineSystemRequest system;
    system.set_name(model.fixed().system());
    system.set_text(std::exchange(*model.mutable_system_text(), ""));
    FRG_RETURN_IF_ERROR(engine_.systems().Define(system).status());
  }
  model.set_state(pb::SUCCEEDED);
  BringUpToDate(model);
  FRG_RETURN_IF_ERROR(CheckDescription(model, engine_.systems().Finder()));
  FRG_ASSIGN_OR_RETURN(const auto surrogate, Assemble(model, std::move(arrays)));
  FRG_ASSIGN_OR_RETURN(const ModelRecord record, store_.Add(model, surrogate->Save()));
  return Refreshed(record);
}

absl::StatusOr<std::vector<ModelRecord>> Models::Find(const std::string& id, ModelFilter filter) {
  const size_t at = id.rfind('@');
  if (at != std::string::npos) filter.version = FlowNumber(id.substr(at + 1));
  filter.name = filter.version ? id.substr(0, at) : id;
  FRG_ASSIGN_OR_RETURN(auto records, store_.Find(filter));
  if (!records.empty()) return records;
  return absl::NotFoundError(absl::StrCat("there is no ", filter.state ? "trained " : "",
                                          "model named '", id.substr(0, 200), "'"));
}

pb::Model Models::Refreshed(const ModelRecord& record) {
  const std::lock_guard lock(mutex_);
  const auto live = live_.find(record.id);
  return live != live_.end() && !HasEnded(record.model.state()) ? live->second : record.model;
}

absl::StatusOr<pb::Model> Models::Get(const std::string& id) {
  FRG_ASSIGN_OR_RETURN(const auto records, Find(id, {.limit = 1}));
  return Refreshed(records.front());
}

absl::StatusOr<pb::ListModelsResponse> Models::List(const pb::Page& page) {
  FRG_ASSIGN_OR_RETURN(const PageRange range, ParsePage(page));
  FRG_ASSIGN_OR_RETURN(auto records, store_.Find({.after = range.after, .limit = range.size + 1}));
  pb::ListModelsResponse response;
  if (range.Trim(records)) response.set_next_page_token(absl::StrCat(records.back().id));
  for (const ModelRecord& record : records) {
    pb::Model& model = *response.add_models() = Refreshed(record);
    model.clear_losses();
    model.clear_instabilities();
  }
  return response;
}

void Models::CancelSweeps(const ModelRecord& record) {
  const auto sweeps = engine_.sweeps().StartingWith(SweepPrefix(record.id));
  for (const pb::Sweep& own : sweeps.value_or(std::vector<pb::Sweep>())) {
    engine_.sweeps().Cancel(own.name()).IgnoreError();
  }
}

absl::Status Models::Cancel(const std::string& id) {
  FRG_ASSIGN_OR_RETURN(auto records, Find(id));
  for (ModelRecord& record : records) {
    if (HasEnded(record.model.state())) continue;
    record.model = Refreshed(record);
    record.model.set_state(pb::CANCELLED);
    record.model.clear_phase();
    FRG_RETURN_IF_ERROR(store_.Update(record.id, record.model, {}));
    const std::lock_guard lock(mutex_);
    cancelled_.insert(record.id);
  }
  engine_.changes().Notify();
  return absl::OkStatus();
}

absl::Status Models::CheckNoTraining(absl::FunctionRef<bool(const ModelRecord&)> needs_it) {
  FRG_ASSIGN_OR_RETURN(const auto pending, store_.Find({.state = pb::QUEUED}));
  const auto user = std::ranges::find_if(pending, needs_it);
  if (user == pending.end()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("the training of ", IdOf(user->model),
                                                    " needs it; wait for that, or cancel it"));
}

absl::Status Models::CheckSweepUnused(const std::string& name) {
  return CheckNoTraining([&](const ModelRecord& training) {
    const pb::TrainRequest& request = training.model.request();
    return request.sweep() == name || request.fine() == name ||
           name.starts_with(SweepPrefix(training.id));
  });
}

absl::Status Models::Remove(const std::string& id, const KeepGoing& keep_going) {
  FRG_ASSIGN_OR_RETURN(const auto records, Find(id));
  std::set<std::string> removed;
  for (const ModelRecord& record : records) removed.insert(IdOf(record.model));
  FRG_RETURN_IF_ERROR(CheckNoTraining([&](const ModelRecord& training) {
    return removed.contains(training.model.request().start_from()) &&
           !removed.contains(IdOf(training.model));
  }));
  FRG_RETURN_IF_ERROR(store_.Remove(records));
  {
    const std::scoped_lock lock(mutex_, load_mutex_);
    for (const ModelRecord& record : records) {
      cancelled_.insert(record.id);
      loaded_.remove_if([&](const auto& entry) { return entry.first == record.id; });
    }
  }
  engine_.FreeRoom(keep_going);
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Surrogate>> Models::Load(const std::string& id) {
  FRG_ASSIGN_OR_RETURN(const auto records, Find(id, {.state = pb::SUCCEEDED, .limit = 1}));
  const ModelRecord& record = records.front();
  const std::lock_guard lock(load_mutex_);
  const auto found = std::find_if(loaded_.begin(), loaded_.end(),
                                  [&](const auto& entry) { return entry.first == record.id; });
  if (found != loaded_.end()) {
    loaded_.splice(loaded_.begin(), loaded_, found);
  } else {
    FRG_ASSIGN_OR_RETURN(Arrays arrays, store_.ReadArrays(record.id));
    FRG_ASSIGN_OR_RETURN(auto surrogate, Assemble(record.model, std::move(arrays)));
    loaded_.emplace_front(record.id, std::move(surrogate));
    // Calls account for the models that they use. Idle ones have a share of their own.
    size_t idle_bytes = 0;
    size_t count = 0;
    loaded_.remove_if([&](const auto& entry) {
      if (count++ == 0) return false;
      idle_bytes += entry.second->bytes();
      return count > kLoadedModels || idle_bytes > engine_.scheduler().idle_model_bytes();
    });
  }
  return loaded_.front().second;
}

void Models::TrainUntil(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [&] { engine_.changes().Notify(); });
  const KeepGoing running = [&] {
    return stop.stop_requested() ? absl::UnavailableError("the daemon is stopping")
                                 : absl::OkStatus();
  };
  // A training is marked by its negative id. Flows that ran during a crash go first, and alone.
  const std::vector<int64_t>& suspects = engine_.crash_suspects();
  for (int64_t job : suspects) {
    if (job > 0) engine_.queue().Await(job, running).IgnoreError();
    if (job < 0 && suspects.size() == 1) store_.NoteCrash(-job).IgnoreError();
  }
  const auto train_next = [&]() -> absl::StatusOr<bool> {
    auto pending = store_.Find({.state = pb::QUEUED}).value_or(std::vector<ModelRecord>());
    std::erase_if(pending,
                  [&](const ModelRecord& record) { return HasEnded(Refreshed(record).state()); });
    if (!pending.empty()) RunOne(pending.back(), running);
    return false;
  };
  engine_.changes().Await(running, train_next).IgnoreError();
}

void Models::RunOne(ModelRecord record, const KeepGoing& running) {
  const FlowSource source{
      engine_, [&] {
        const std::lock_guard lock(mutex_);
        return cancelled_.contains(record.id) ? absl::CancelledError("cancelled") : running();
      }};
  const auto show = [&](const pb::Model& model) {
    const std::lock_guard lock(mutex_);
    live_[record.id] = model;
  };
  const absl::Status status = [&]() -> absl::Status {
    if (record.crashes >= kMaxCrashes) {
      return absl::AbortedError("it crashed the daemon three times");
    }
    std::shared_ptr<const Surrogate> start;
    if (const std::string& id = record.model.request().start_from(); !id.empty()) {
      FRG_ASSIGN_OR_RETURN(start, Load(id));
    }
    return RunTraining(source, store_, record, start, show);
  }();
  if (!running().ok()) return;  // it goes on at the next start

  bool recorded = true;
  if (!status.ok()) {
    CancelSweeps(record);
    record.model.set_state(pb::FAILED);
    record.model.clear_phase();
    // LibTorch appends a stack trace.
    record.model.set_error(std::string(status.message().substr(0, status.message().find('\n'))));
    if (!absl::IsCancelled(status)) {
      spdlog::error("model {} failed: {}", IdOf(record.model), record.model.error());
    }
    show(record.model);
    recorded = store_.Update(record.id, record.model, {}).ok();
  }
  engine_.changes().Notify();
  const std::lock_guard lock(mutex_);
  if (recorded) live_.erase(record.id);
}

}  // namespace frg
