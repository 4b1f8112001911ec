#include "server/slurm/slurm_executor.h"

#include <spdlog/spdlog.h>

#include <random>

#include "absl/strings/str_format.h"
#include "server/slurm/packing.h"

namespace frg {
namespace {

constexpr int kMaxFailures = 4;
constexpr const char* kPrefix = "frgd-";

}  // namespace

SlurmExecutor::SlurmExecutor(Engine& engine, SlurmOptions options)
    : engine_(engine),
      options_(std::move(options)),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void SlurmExecutor::Run(const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  const std::stop_callback wake(stop, [&] { engine_.changes().Notify(); });
  const SlurmCommands slurm(options_, stop);
  FollowQueue();
  AdoptFolders();
  Clock::time_point last_round;
  bool hurry = false;
  absl::Status problem;
  const auto tick = [&]() -> absl::StatusOr<bool> {
    // New and cancelled flows bring the next round forward, but never to more than one a second.
    const double waited = std::chrono::duration<double>(Clock::now() - last_round).count();
    if (waited < std::min(1.0, options_.poll_seconds)) return stop.stop_requested();
    hurry |= FollowQueue();
    if (waited < options_.poll_seconds && !(hurry && problem.ok())) return stop.stop_requested();
    const absl::Status status = Guarded([&] { return Round(slurm, stop); });
    if (stop.stop_requested()) return true;
    if (!status.ok() && status != problem) spdlog::warn("Slurm: {}", std::string(status.message()));
    problem = status;
    engine_.SetNotice(
        status.ok() ? "" : absl::StrCat("flows for Slurm are waiting: ", status.message()));
    hurry = false;
    last_round = Clock::now();
    return false;
  };
  engine_.changes().Await(absl::OkStatus, tick).IgnoreError();
}

bool SlurmExecutor::FollowQueue() {
  const std::vector<TaskPtr> claimed = engine_.queue().ClaimRemote();
  const size_t dropped = std::erase_if(
      wanted_, [](const auto& entry) { return entry.second.task->stop.stop_requested(); });
  for (const TaskPtr& task : claimed) wanted_[task->key] = {task, turns_++};
  return dropped > 0 || !claimed.empty();
}

void SlurmExecutor::AdoptFolders() {
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(options_.spool, missing)) {
    const std::filesystem::path& path = entry.path();
    if (!path.filename().string().starts_with(kPrefix)) continue;
    Array& array = arrays_.emplace_back(Array{BatchFolder(path)});
    array.batch = array.folder.ReadBatch().value_or(stored::Batch());
    const std::set<int> done = array.folder.List().done;
    for (int i = 0; i < array.batch.flows_size(); ++i) {
      if (done.contains(i)) continue;
      array.open.insert(i);
      const stored::Batch::Flow& flow = array.batch.flows(i);
      const auto wanted = wanted_.find(flow.key());
      if (wanted == wanted_.end() || wanted->second.task->keep > flow.keep()) continue;
      wanted->second.array = &array;
      wanted->second.failures = flow.failures();
    }
  }
}

absl::Status SlurmExecutor::Round(const SlurmCommands& slurm, const std::stop_token& stop) {
  // Asked first: whatever a task wrote before it ended is then in the folders below.
  std::vector<std::string> names;
  for (const Array& array : arrays_) names.push_back(array.name());
  absl::StatusOr<SlurmTasks> tasks = names.empty() ? SlurmTasks() : slurm.Tasks(names);
  for (Array& array : arrays_) Collect(array, stop);
  FRG_RETURN_IF_ERROR(tasks.status());
  if (stop.stop_requested()) return absl::OkStatus();

  absl::Status status;
  for (auto array = arrays_.begin(); array != arrays_.end();) {
    const std::map<int, SlurmTask>& its = (*tasks)[array->name()];
    status.Update(Reconcile(*array, its, slurm));
    if (!array->open.empty() ||
        !std::ranges::all_of(its, [](const auto& task) { return task.second.ended(); })) {
      ++array;
      continue;
    }
    spent_folders_.push_back(array->folder.path());
    array = arrays_.erase(array);
  }
  status.Update(HandOut(slurm));
  RemoveSpentFolders();
  return status;
}

// NFS keeps a folder while somebody has one of its logs open, so those wait for a later round.
void SlurmExecutor::RemoveSpentFolders() {
  std::erase_if(spent_folders_, [](const std::filesystem::path& folder) {
    std::error_code error;
    std::filesystem::remove_all(folder, error);
    return !error;
  });
}

void SlurmExecutor::Collect(Array& array, const std::stop_token& stop) {
  for (int flow : array.folder.List().outcomes) {
    if (stop.stop_requested()) return;
    if (array.open.erase(flow) > 0 && WantedFrom(array, flow) != nullptr) {
      const std::string& key = array.batch.flows(flow).key();
      absl::StatusOr<stored::Outcome> outcome = array.folder.ReadOutcome(flow);
      if (!outcome.ok() || outcome->key() != key) {
        Retry(array, flow, "its result was damaged, or from another solver version");
      } else if (outcome->has_error()) {
        const auto code = static_cast<absl::StatusCode>(outcome->code());
        Finish(key, absl::Status(outcome->code() > 0 ? code : absl::StatusCode::kUnknown,
                                 outcome->error()));
      } else {
        Finish(key, std::move(*outcome->mutable_result()));
      }
    }
    array.folder.MarkDone(flow);
  }
}

absl::Status SlurmExecutor::Reconcile(Array& array, const std::map<int, SlurmTask>& tasks,
                                      const SlurmCommands& slurm) {
  if (!tasks.empty()) array.folder.MarkSubmitted();
  const bool submitted = array.folder.submitted();
  std::map<int, std::vector<int>> wanted_by_task;
  for (int flow : std::set(array.open)) {
    const int task = array.batch.flows(flow).task();
    if (WantedFrom(array, flow) != nullptr) {
      wanted_by_task[task].push_back(flow);
    } else {
      array.folder.MarkDone(flow);
      array.open.erase(flow);
    }
  }

  for (auto& [task, flows] : wanted_by_task) {
    const auto found = tasks.find(task);
    if (found != tasks.end() && !found->second.ended()) {
      array.absent.erase(task);
      const bool running = found->second.state == "RUNNING";
      for (int flow : flows) {
        engine_.scheduler().NoteRunning(*WantedFrom(array, flow)->task, running);
      }
      continue;
    }
    // A shared file system may show the last results late, and a lost sbatch may still arrive.
    if (++array.absent[task] < 3) continue;
    // The flow that it was at goes last, so that it cannot take the others down again.
    std::rotate(flows.begin(), flows.begin() + 1, flows.end());
    const std::string why = absl::StrCat(
        "its Slurm task ", found == tasks.end() ? "was lost" : "ended as " + found->second.state,
        "; its log ends: ", array.folder.Log(task));
    for (int flow : flows) {
      submitted ? Retry(array, flow, why) : void(WantedFrom(array, flow)->array = nullptr);
      array.folder.MarkDone(flow);
      array.open.erase(flow);
    }
  }

  std::vector<std::string> unwanted;
  absl::Status status;
  for (const auto& [task, state] : tasks) {
    if (state.stuck() && wanted_by_task.contains(task)) {
      status = absl::FailedPreconditionError(
          absl::StrCat("task ", state.id, " cannot start: ", state.reason, " (", state.state, ")"));
    }
    if (!state.ended() && state.state != "COMPLETING" && !wanted_by_task.contains(task)) {
      unwanted.push_back(state.id);
    }
  }
  if (!unwanted.empty()) status.Update(slurm.Cancel(unwanted));
  return status;
}

absl::Status SlurmExecutor::HandOut(const SlurmCommands& slurm) {
  // An sbatch that failed may have gone through, so nothing follows it until that is known.
  const bool in_doubt =
      std::ranges::any_of(arrays_, [](const Array& array) { return !array.folder.submitted(); });
  if (in_doubt) return refusal_;
  // Slurm's throttle is per array.
  if (options_.throttle > 0 && !arrays_.empty()) return absl::OkStatus();

  const std::vector<stored::Batch::Flow> flows = WaitingFlows();
  if (flows.empty()) return absl::OkStatus();
  if (!max_array_size_) {
    FRG_ASSIGN_OR_RETURN(max_array_size_, slurm.MaxArraySize());
  }
  std::vector<stored::Batch> batches =
      PackFlows(flows, options_.task_seconds, *max_array_size_, engine_.systems().Finder());
  if (refusal_.ok()) {
    array_size_ = *max_array_size_;
  } else {
    // This keeps one that is always refused from holding up the rest.
    std::shuffle(batches.begin(), batches.end(), std::random_device());
  }

  for (const stored::Batch& batch : batches) {
    for (int sent = 0; sent < TaskCount(batch);) {
      const int count = std::min(array_size_, TaskCount(batch) - sent);
      refusal_ = SubmitArray(SliceOfTasks(batch, sent, count), slurm);
      if (refusal_.ok()) {
        if (options_.throttle > 0) return absl::OkStatus();
        sent += count;
        array_size_ = std::min(2 * array_size_, *max_array_size_);
      } else {
        array_size_ = std::max(1, count / 2);
        if (count == 1 || !IsRefusal(refusal_)) return refusal_;
      }
    }
  }
  return absl::OkStatus();
}

std::vector<stored::Batch::Flow> SlurmExecutor::WaitingFlows() const {
  std::map<size_t, stored::Batch::Flow> waiting;
  for (const auto& [key, wanted] : wanted_) {
    if (wanted.array != nullptr) continue;
    stored::Batch::Flow& flow = waiting[wanted.turn];
    flow.set_key(key);
    *flow.mutable_parameters() = wanted.task->problem->Parameters();
    flow.set_keep(wanted.task->keep);
    flow.set_failures(wanted.failures);
  }
  std::vector<stored::Batch::Flow> flows;
  flows.reserve(waiting.size());
  for (auto& [turn, flow] : waiting) flows.push_back(std::move(flow));
  return flows;
}

absl::Status SlurmExecutor::SubmitArray(stored::Batch batch, const SlurmCommands& slurm) {
  for (const stored::Batch::Flow& flow : batch.flows()) {
    const std::string& id = flow.parameters().system_id();
    if (id.empty() || batch.systems().contains(id)) continue;
    FRG_ASSIGN_OR_RETURN(const auto system, engine_.systems().Finder()(flow.parameters()));
    const pb::System& definition = (*batch.mutable_systems())[id] = system->canonical();
    // A worker reads every system of its array, which takes about 1.6 kB for each term.
    constexpr int kTermsPerMegabyte = 500;
    const int terms = definition.hopping_size() + definition.interaction_size();
    batch.set_megabytes(batch.megabytes() + terms / kTermsPerMegabyte);
  }
  std::random_device random;
  const BatchFolder folder(options_.spool /
                           absl::StrFormat("%s%08x%08x", kPrefix, random(), random()));
  if (absl::Status created = folder.Create(batch); !created.ok()) {
    spent_folders_.push_back(folder.path());
    return created;
  }
  absl::Status status = slurm.Submit(folder, batch);
  if (IsRefusal(status)) {
    spent_folders_.push_back(folder.path());
    return status;
  }
  Array& array = arrays_.emplace_back(Array{folder, std::move(batch)});
  for (int i = 0; i < array.batch.flows_size(); ++i) {
    array.open.insert(i);
    wanted_.at(array.batch.flows(i).key()).array = &array;
  }
  if (status.ok()) {
    folder.MarkSubmitted();
    spdlog::info("submitted {} with {} flows", array.name(), array.batch.flows_size());
  }
  return status;
}

SlurmExecutor::Wanted* SlurmExecutor::WantedFrom(const Array& array, int flow) {
  const auto found = wanted_.find(array.batch.flows(flow).key());
  return found != wanted_.end() && found->second.array == &array ? &found->second : nullptr;
}

void SlurmExecutor::Retry(const Array& array, int flow, const std::string& why) {
  Wanted& wanted = *WantedFrom(array, flow);
  wanted = {wanted.task, turns_++, wanted.failures + 1};
  engine_.scheduler().NoteRunning(*wanted.task, false);
  if (wanted.failures < kMaxFailures) return;
  Finish(array.batch.flows(flow).key(),
         absl::AbortedError(
             absl::StrCat("it was tried ", kMaxFailures, " times; the last time ", why)));
}

void SlurmExecutor::Finish(const std::string& key, const absl::StatusOr<stored::Result>& result) {
  engine_.queue().Finish(wanted_.extract(key).mapped().task, result);
}

}  // namespace frg
