#include "server/jobs/local_executor.h"

#include <tbb/global_control.h>

#include <algorithm>

#include "server/jobs/crash_log.h"

namespace frg {

LocalExecutor::LocalExecutor(Scheduler& scheduler, Queue& queue, Solver solver)
    : scheduler_(scheduler), queue_(queue), solver_(std::move(solver)) {
  ShareIdleThreads();
  // Twice as many, because each may be holding a paused task.
  for (int i = 0; i < 2 * scheduler.threads(); ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
  }
}

LocalExecutor::~LocalExecutor() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

void LocalExecutor::Work(const std::stop_token& stop) {
  while (TaskPtr task = scheduler_.Claim(stop)) {
    while (task && !stop.stop_requested()) {
      ShareIdleThreads();
      Run(task, stop);
      task = scheduler_.ClaimNext();
    }
    ShareIdleThreads();
  }
}

void LocalExecutor::Run(const TaskPtr& task, const std::stop_token& stop) {
  const std::stop_callback interrupt(stop, [&] { task->stop.request_stop(); });
  const RunningMark mark(task->first_flow);
  const auto on_step = [&](double scale, double max_vertex) {
    pb::Progress progress;
    progress.set_scale(scale);
    progress.set_max_vertex(max_vertex);
    scheduler_.Step(*task, progress);
  };
  queue_.Finish(task,
                Stoppable(Until(task->stop.get_token()), [&] { return solver_(*task, on_step); }));
}

void LocalExecutor::ShareIdleThreads() {
  const std::lock_guard lock(helpers_mutex_);
  const int idle = scheduler_.threads() - std::max(1, scheduler_.load().active);
  helpers_ = std::make_shared<tbb::global_control>(tbb::global_control::max_allowed_parallelism,
                                                   1 + std::max(0, idle));
}

}  // namespace frg
