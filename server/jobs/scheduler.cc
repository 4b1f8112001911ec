#include "server/jobs/scheduler.h"

#include <algorithm>

#include "server/trajectory/compute.h"

namespace frg {

void Scheduler::Add(const FlowRecord& flow, const FlowParameters& parameters) {
  const std::lock_guard lock(mutex_);
  AddLocked(flow.id, {flow.sweep, flow.keep}, flow.key, parameters, flow.crashes.has_value());
  changed_.notify_all();
}

void Scheduler::AddLocked(int64_t flow, Task::Request request, const std::string& key,
                          const FlowParameters& parameters, bool suspect) {
  TaskPtr& task = by_key_[key];
  if (!task) {
    task = std::make_shared<Task>();
    task->key = key;
    task->parameters = parameters;
    task->remote_ = remote(parameters);
    if (task->remote_) remote_.push_back(task);
  }
  if (!task->flows_.emplace(flow, request).second) return;
  by_flow_[flow] = task;
  if (task->started_ || task->remote_) return;
  task->suspect_ |= suspect;
  lanes_[request.sweep].push_back(task);
}

void Scheduler::Drop(absl::Span<const int64_t> flows) {
  std::vector<TaskPtr> unwanted;
  {
    const std::lock_guard lock(mutex_);
    for (int64_t flow : flows) {
      const auto entry = by_flow_.extract(flow);
      if (!entry) continue;
      const TaskPtr& task = entry.mapped();
      task->flows_.erase(flow);
      if (!task->flows_.empty()) continue;
      by_key_.erase(task->key);
      unwanted.push_back(task);
    }
    changed_.notify_all();
  }
  for (const TaskPtr& task : unwanted) task->stop.request_stop();
}

TaskPtr Scheduler::TryClaim() {
  for (auto lane = lanes_.begin(); lane != lanes_.end();) {
    auto& tasks = lane->second;
    while (!tasks.empty() && (tasks.front()->started_ || tasks.front()->flows_.empty())) {
      tasks.pop_front();
    }
    lane = tasks.empty() ? lanes_.erase(lane) : std::next(lane);
  }
  if (lanes_.empty() || suspect_running_ || reservations_waiting_ > 0) return nullptr;

  auto lane = lanes_.begin();
  const bool single = lane->first == kNoSweep;
  if (!single && last_sweep_ < lanes_.rbegin()->first) lane = lanes_.upper_bound(last_sweep_);
  TaskPtr task = lane->second.front();
  task->DecideKeep();
  task->memory_ = FlowMemory(task->parameters, task->keep);
  if ((single ? running_singles_ : load_.running) >= threads_ ||
      load_.memory + task->memory_ > memory_budget_ || (task->suspect_ && load_.running > 0)) {
    return nullptr;
  }

  task->started_ = true;
  task->single_ = single;
  task->first_flow = task->flows_.begin()->first;
  task->progress_.emplace().set_scale(kStartScale);
  suspect_running_ = task->suspect_;
  running_singles_ += static_cast<int>(single);
  load_ = {load_.running + 1, load_.active + 1, load_.memory + task->memory_};
  if (!single) last_sweep_ = lane->first;
  return task;
}

TaskPtr Scheduler::Claim(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  TaskPtr task;
  changed_.wait(lock, stop, [&] { return !stop.stop_requested() && (task = TryClaim()); });
  return task;
}

TaskPtr Scheduler::ClaimNext() {
  const std::lock_guard lock(mutex_);
  TaskPtr task = TryClaim();
  if (load_.active < threads_ || lanes_.contains(kNoSweep)) changed_.notify_all();
  return task;
}

void Scheduler::Step(Task& task, const pb::Progress& progress) {
  std::unique_lock lock(mutex_);
  task.progress_ = progress;
  if (task.single_ || load_.active <= threads_) return;
  --load_.active;
  changed_.wait(lock, task.stop.get_token(), [&] { return load_.active < threads_; });
  ++load_.active;
}

std::vector<TaskPtr> Scheduler::ClaimRemote() {
  const std::lock_guard lock(mutex_);
  std::erase_if(remote_, [](const TaskPtr& task) { return task->flows_.empty(); });
  for (const TaskPtr& task : remote_) {
    task->DecideKeep();
    task->started_ = true;
  }
  return std::exchange(remote_, {});
}

void Scheduler::NoteRunning(Task& remote_task, bool running) {
  const std::lock_guard lock(mutex_);
  remote_task.progress_ = running ? std::optional(pb::Progress()) : std::nullopt;
}

void Scheduler::Finish(const TaskPtr& task, absl::FunctionRef<void(const Settled&)> record) {
  std::unique_lock lock(mutex_);
  Settled settled;
  for (const auto& [flow, request] : task->flows_) {
    if (request.keep > task->keep) continue;
    settled.flows.push_back(flow);
    settled.sweeps.push_back(request.sweep);
  }
  lock.unlock();
  record(settled);
  lock.lock();

  if (!task->remote_) {
    suspect_running_ = false;
    running_singles_ -= static_cast<int>(task->single_);
    load_ = {load_.running - 1, load_.active - 1, load_.memory - task->memory_};
  }
  // Without flows it was dropped, and its key may have a new task by now.
  if (!task->flows_.empty()) by_key_.erase(task->key);
  for (const auto& [flow, request] : std::exchange(task->flows_, {})) {
    by_flow_.erase(flow);
    if (request.keep > task->keep) {
      AddLocked(flow, request, task->key, task->parameters, /*suspect=*/false);
    }
  }
}

absl::Status Scheduler::CheckMemory(size_t bytes) const {
  if (bytes <= memory_budget_) return absl::OkStatus();
  return absl::OutOfRangeError(
      absl::StrCat("this needs about ", bytes >> 20, " MiB, but the daemon's budget for jobs is ",
                   memory_budget_ >> 20, " MiB; start frgd with more --memory"));
}

absl::StatusOr<std::shared_ptr<void>> Scheduler::Reserve(size_t bytes, size_t room,
                                                         const KeepGoing& keep_going) {
  FRG_RETURN_IF_ERROR(CheckMemory(bytes + room));
  std::unique_lock lock(mutex_);
  absl::Status status;
  while (status.ok() && std::max(load_.memory, reserved_ + room) + bytes > memory_budget_) {
    // Flows hold back only for memory that other flows will free.
    const int blocks_flows = static_cast<int>(load_.running > 0);
    reservations_waiting_ += blocks_flows;
    changed_.wait_for(lock, std::chrono::milliseconds(100));
    reservations_waiting_ -= blocks_flows;
    status = keep_going();
  }
  changed_.notify_all();
  FRG_RETURN_IF_ERROR(status);
  load_.memory += bytes;
  reserved_ += bytes;
  return std::shared_ptr<void>(nullptr, [this, bytes](void* /*nothing*/) {
    const std::lock_guard release_lock(mutex_);
    load_.memory -= bytes;
    reserved_ -= bytes;
    changed_.notify_all();
  });
}

std::optional<pb::Progress> Scheduler::ProgressOf(int64_t flow) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_flow_.find(flow);
  return found == by_flow_.end() ? std::nullopt : found->second->progress_;
}

size_t Scheduler::pending() const {
  const std::lock_guard lock(mutex_);
  return by_flow_.size();
}

Load Scheduler::load() const {
  const std::lock_guard lock(mutex_);
  return load_;
}

}  // namespace frg
