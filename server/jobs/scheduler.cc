#include "server/jobs/scheduler.h"

#include <malloc.h>

#include <algorithm>

#include "absl/strings/str_join.h"
#include "common/memo.h"

namespace frg {

MemoryShares::MemoryShares(size_t memory) : total(memory) {
  const size_t idle = std::min(memory / 8, size_t{1024} << 20);
  memo = models = idle / 6;
  tables = idle - 2 * memo - models;
  jobs = memory - idle;
}

size_t MemoryShares::MebibytesFor(size_t job_bytes) {
  size_t mebibytes = job_bytes >> 20;
  while (MemoryShares(mebibytes << 20).jobs < job_bytes) ++mebibytes;
  return mebibytes;
}

void Scheduler::Add(const Demand& demand) {
  const std::lock_guard lock(mutex_);
  AddLocked(demand);
  changed_.notify_all();
}

void Scheduler::AddLocked(const Demand& demand) {
  const auto [entry, added] = by_key_.try_emplace(demand.step.problem->Key());
  TaskPtr& task = entry->second;
  if (added) {
    task = std::make_shared<Task>();
    task->key = entry->first;
    task->problem = demand.step.problem;
    task->remote_ = remote(*task->problem);
    if (task->remote_) remote_.push_back(task);
  }
  task->flows_[demand.flow] = {demand.sweep, demand.step.keep};
  by_flow_[demand.flow] = task;
  if (task->started_ || task->remote_) return;
  task->suspect_ |= demand.suspect;
  std::deque<TaskPtr>& lane = lanes_[demand.sweep];
  lane.insert(demand.begun ? lane.begin() : lane.end(), task);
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

// The task whose turn it is, and its sweep. Null if there is none.
TaskPtr Scheduler::Next(int64_t& sweep) {
  while (!lanes_.empty()) {
    auto lane = lanes_.begin();
    if (lane->first != kNoSweep && last_sweep_ < lanes_.rbegin()->first) {
      lane = lanes_.upper_bound(last_sweep_);
    }
    sweep = lane->first;
    TaskPtr task = lane->second.front();
    if (!task->started_ && !task->flows_.empty()) {
      task->DecideKeep();
      task->memory_ = task->problem->Memory(task->keep);
      if (reserved_ + task->memory_ <= memory_budget_) return task;
      aside_.emplace_back(sweep, task);
    }
    lane->second.pop_front();
    if (lane->second.empty()) lanes_.erase(lane);
  }
  return nullptr;
}

TaskPtr Scheduler::TryClaim() {
  int64_t sweep = kNoSweep;
  TaskPtr task = Next(sweep);
  obstacle_ = nullptr;
  if (!task) return nullptr;
  const bool single = sweep == kNoSweep;
  const size_t taken = load_.memory + (load_.running > 0 ? pending_bytes_ : 0);
  if (suspect_running_ || (task->suspect_ && load_.running > 0)) {
    obstacle_ = "its turn, since flows that ran during a crash run alone";
  } else if ((single ? running_singles_ : load_.running) >= threads_) {
    obstacle_ = "a free thread";
  } else if (reservations_waiting_ > 0 || taken + task->memory_ > memory_budget_) {
    obstacle_ = "memory that running flows hold";
  }
  if (obstacle_ != nullptr) return nullptr;

  task->started_ = true;
  task->single_ = single;
  task->first_flow = task->flows_.begin()->first;
  task->progress_.emplace().set_scale(task->problem->StartScale());
  suspect_running_ = task->suspect_;
  running_singles_ += static_cast<int>(single);
  load_ = {load_.running + 1, load_.active + 1, load_.memory + task->memory_};
  if (!single) last_sweep_ = sweep;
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

std::vector<int64_t> Scheduler::Settled(const Task& task) const {
  const std::lock_guard lock(mutex_);
  std::vector<int64_t> settled;
  for (const auto& [flow, request] : task.flows_) {
    if (request.keep <= task.keep) settled.push_back(flow);
  }
  return settled;
}

void Scheduler::Finish(const TaskPtr& task,
                       absl::FunctionRef<void(const std::vector<int64_t>&)> record) {
  record(Settled(*task));
  const std::lock_guard lock(mutex_);
  if (!task->remote_) {
    suspect_running_ = false;
    running_singles_ -= static_cast<int>(task->single_);
    load_ = {load_.running - 1, load_.active - 1, load_.memory - task->memory_};
  }
  // Without flows it was dropped, and its key may have a new task by now.
  if (!task->flows_.empty()) by_key_.erase(task->key);
  for (const auto& [flow, request] : std::exchange(task->flows_, {})) {
    by_flow_.erase(flow);
    if (request.keep > task->keep) AddLocked({flow, request.sweep, {task->problem, request.keep}});
  }
}

absl::Status Scheduler::CheckMemory(size_t bytes, size_t advised) const {
  if (bytes <= memory_budget_) return absl::OkStatus();
  const size_t enough = MemoryShares::MebibytesFor(std::max(bytes, advised));
  return absl::OutOfRangeError(
      absl::StrCat("this needs about ", enough, " MiB, but the daemon has ", total_memory_ >> 20,
                   " MiB; start frgd with --memory ", enough, "MB or more"));
}

std::shared_ptr<void> Scheduler::HoldPending(size_t bytes) {
  const std::lock_guard lock(mutex_);
  pending_bytes_ += bytes;
  return {nullptr, [this, bytes](void* /*nothing*/) {
            const std::lock_guard release_lock(mutex_);
            pending_bytes_ -= bytes;
            if (bytes > kNegligibleBytes) changed_.notify_all();
          }};
}

absl::Status Scheduler::CheckBesidePending(size_t bytes) const {
  const std::lock_guard lock(mutex_);
  if (pending_bytes_ + bytes <= memory_budget_) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "other pending flows take the memory for these; wait for them, cancel them, or start frgd "
      "with --memory ",
      MemoryShares::MebibytesFor(pending_bytes_ + bytes), "MB or more"));
}

std::shared_ptr<void> Scheduler::Show(std::function<std::string()> text) {
  const std::lock_guard lock(mutex_);
  return {nullptr, [this, entry = shown_.insert(shown_.end(), std::move(text))](void* /*nothing*/) {
            const std::lock_guard erase_lock(mutex_);
            shown_.erase(entry);
          }};
}

absl::StatusOr<std::shared_ptr<void>> Scheduler::Reserve(const Reservation& wanted,
                                                         const KeepGoing& keep_going) {
  if (wanted.bytes <= kNegligibleBytes) return nullptr;
  FRG_RETURN_IF_ERROR(CheckMemory(wanted.bytes + wanted.room));
  std::unique_lock lock(mutex_);
  const auto entry = wanted_.insert(wanted_.end(), wanted);
  absl::Status status;
  while (status.ok() && (!Fits(wanted) || load_.memory + wanted.bytes > memory_budget_)) {
    // Flows hold back only for memory that other flows will free.
    const int blocks_flows = static_cast<int>(Fits(wanted));
    reservations_waiting_ += blocks_flows;
    changed_.wait_for(lock, std::chrono::milliseconds(100));
    reservations_waiting_ -= blocks_flows;
    status = keep_going();
  }
  changed_.notify_all();
  if (!status.ok()) {
    wanted_.erase(entry);
    return status;
  }
  held_.splice(held_.end(), wanted_, entry);
  load_.memory += wanted.bytes;
  reserved_ += wanted.bytes;
  return std::shared_ptr<void>(nullptr, [this, entry](void* /*nothing*/) { Release(entry); });
}

bool Scheduler::Fits(const Reservation& wanted) const {
  // The room must stay for earlier holders too.
  size_t room = wanted.room;
  for (const Reservation& held : held_) room = std::max(room, held.room);
  return reserved_ + wanted.bytes + room <= memory_budget_;
}

void Scheduler::Release(std::list<Reservation>::iterator held) {
  // Each call has a thread of its own, whose freed memory the allocator would keep for it.
  if (held->bytes > 32 * kChunkBytes) malloc_trim(0);
  const std::lock_guard lock(mutex_);
  load_.memory -= held->bytes;
  reserved_ -= held->bytes;
  held_.erase(held);
  for (; !aside_.empty(); aside_.pop_back()) {
    lanes_[aside_.back().first].push_front(aside_.back().second);
  }
  changed_.notify_all();
}

std::string Scheduler::Holdup() const {
  const std::lock_guard lock(mutex_);
  const auto sentence = [&](const std::string& job, size_t bytes) {
    const auto holder = [](std::string* out, const Reservation& held) {
      absl::StrAppend(out, held.purpose, " holds ", held.bytes >> 20, " MiB");
    };
    return absl::StrCat(job, " waits for ", bytes >> 20, " MiB of memory, while ",
                        absl::StrJoin(held_, " and ", holder), " of the ", memory_budget_ >> 20);
  };
  for (const auto& [sweep, task] : aside_) {
    if (task->started_ || task->flows_.empty()) continue;
    const int64_t flow = task->flows_.begin()->first;
    return sentence(flow < kFirstOwnDemand ? absl::StrCat("flow ", flow) : "a recomputation",
                    task->memory_);
  }
  for (const Reservation& wanted : wanted_) {
    if (!Fits(wanted)) return sentence(wanted.purpose, wanted.bytes);
  }
  return "";
}

bool Scheduler::IsHeldUpBy(std::thread::id holder) const {
  if (Holdup().empty()) return false;
  const std::lock_guard lock(mutex_);
  return std::ranges::count(held_, holder, &Reservation::holder) > 0;
}

std::string Scheduler::Waiting() const {
  std::vector<std::string> parts;
  if (std::string obstacle = Obstacle(); !obstacle.empty()) parts.push_back(std::move(obstacle));
  for (const std::lock_guard lock(mutex_); const auto& text : shown_) parts.push_back(text());
  for (const std::string& purpose : Memo::Shared().Purposes()) parts.push_back(purpose);
  return absl::StrJoin(parts, "; ");
}

std::string Scheduler::Obstacle() const {
  if (std::string holdup = Holdup(); !holdup.empty()) return holdup;
  const std::lock_guard lock(mutex_);
  if (!wanted_.empty()) {
    return absl::StrCat(wanted_.front().purpose, " waits for memory that running flows hold");
  }
  return obstacle_ == nullptr ? "" : absl::StrCat("the next flow waits for ", obstacle_);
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
