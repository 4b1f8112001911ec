#include "server/jobs/engine.h"

#include <unistd.h>

#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "common/memo.h"
#include "server/jobs/crash_log.h"
#include "server/jobs/grid.h"
#include "server/jobs/names.h"
#include "server/jobs/paging.h"
#include "server/trajectory/compute.h"

namespace frg {
namespace {

constexpr const char* kBackupFile = "backup.partial";

}  // namespace

Engine::Engine(const EngineOptions& options, std::unique_ptr<Database> database,
               std::unique_ptr<ResultStore> results)
    : options_(options),
      database_(std::move(database)),
      results_(std::move(results)),
      jobs_(*database_),
      systems_(*database_),
      tables_(MemoryShares(options.memory_bytes).tables),
      scheduler_(options.threads, MemoryShares(options.memory_bytes), options.is_remote),
      queue_(jobs_, *results_, systems_.Finder(), scheduler_, changes_),
      sweeps_(jobs_, queue_, changes_) {
  Memo::Shared().SetLimit(MemoryShares(options.memory_bytes).memo);
  if (options_.solver) return;
  options_.solver = [this](const Task& task, const auto& on_step) {
    return ComputeFlow(*task.problem, tables_, {task.keep, task.stop.get_token(), on_step});
  };
}

absl::StatusOr<std::unique_ptr<Engine>> Engine::Start(const EngineOptions& options,
                                                      const KeepGoing& keep_going) {
  std::filesystem::remove(options.home / kBackupFile);
  FRG_ASSIGN_OR_RETURN(auto database, Database::Open(options.home / "frg.db"));
  FRG_ASSIGN_OR_RETURN(auto results, ResultStore::Open(*database, options.cache_bytes));
  std::unique_ptr<Engine> engine(new Engine(options, std::move(database), std::move(results)));
  const std::vector<int64_t>& suspects = engine->crash_suspects_ =
      TakeCrashReport(CrashReport(options.home));
  // On a failing disk the daemon still starts, so that results can be read.
  engine->jobs_.NoteCrash(suspects, /*alone=*/suspects.size() == 1).IgnoreError();
  engine->jobs_
      .CountLostFlows([](const pb::CreateSweepRequest& sweep) { return GridSize(sweep.grid()); })
      .IgnoreError();
  FRG_RETURN_IF_ERROR(Stoppable(keep_going, [&] { return engine->queue_.Resume(); }));
  engine->executor_.emplace(engine->scheduler_, engine->queue_, engine->options_.solver);
  return engine;
}

absl::StatusOr<pb::Job> Engine::Get(const std::string& id) {
  pb::Job job;
  if (const auto flow = FlowNumber(id)) {
    FRG_ASSIGN_OR_RETURN(*job.mutable_flow(), queue_.Get(*flow));
  } else {
    FRG_ASSIGN_OR_RETURN(*job.mutable_sweep(), sweeps_.Get(id));
  }
  return job;
}

absl::Status Engine::Cancel(const std::string& id) {
  const auto flow = FlowNumber(id);
  return flow ? queue_.Cancel({*flow}) : sweeps_.Cancel(id);
}

absl::Status Engine::Remove(const std::string& id, const KeepGoing& keep_going) {
  const auto flow = FlowNumber(id);
  FRG_RETURN_IF_ERROR(flow ? queue_.Remove(*flow) : sweeps_.Remove(id));
  FreeRoom(keep_going);
  return absl::OkStatus();
}

void Engine::FreeRoom(const KeepGoing& keep_going) {
  changes_.Notify();
  // If this is cut short, the purge goes on in the background, and pages that stay are reused.
  if (sweeps_.Purge(keep_going).ok()) database_->Shrink(keep_going).IgnoreError();
}

absl::StatusOr<pb::ListFlowsResponse> Engine::ListFlows(const pb::ListFlowsRequest& request) {
  FRG_ASSIGN_OR_RETURN(const PageRange page, ParsePage(request.page()));
  FlowFilter filter{.after = page.after, .limit = page.size + 1};
  if (!request.sweep().empty()) {
    FRG_ASSIGN_OR_RETURN(const SweepRecord sweep, jobs_.GetSweep(request.sweep()));
    filter.sweep = sweep.id;
  }
  if (request.state() != pb::STATE_UNSPECIFIED) {
    filter.state = HasEnded(request.state()) ? request.state() : pb::QUEUED;
  }
  FRG_ASSIGN_OR_RETURN(auto flows, jobs_.ListFlows(filter));
  pb::ListFlowsResponse response;
  if (page.Trim(flows)) response.set_next_page_token(absl::StrCat(flows.back().id()));
  for (pb::Flow& flow : flows) queue_.Refresh(*response.add_flows() = std::move(flow));
  return response;
}

absl::StatusOr<pb::ListSweepsResponse> Engine::ListSweeps(const pb::Page& page) {
  FRG_ASSIGN_OR_RETURN(const PageRange range, ParsePage(page));
  FRG_ASSIGN_OR_RETURN(auto sweeps, jobs_.ListSweeps(range.after, range.size + 1));
  pb::ListSweepsResponse response;
  if (range.Trim(sweeps)) response.set_next_page_token(absl::StrCat(sweeps.back().id));
  for (const SweepRecord& sweep : sweeps) *response.add_sweeps() = sweeps_.Describe(sweep);
  return response;
}

void Engine::SetNotice(std::string notice) {
  const std::lock_guard lock(notice_mutex_);
  notice_ = std::move(notice);
}

std::string Engine::notice() {
  const std::string holdup = scheduler_.Holdup();
  const std::lock_guard lock(notice_mutex_);
  return absl::StrCat(notice_, notice_.empty() || holdup.empty() ? "" : "; ", holdup);
}

absl::StatusOr<pb::DaemonStatus> Engine::Status() {
  pb::DaemonStatus status;
  status.set_version(FRG_VERSION);
  status.set_solver_version(SolverOf({}).version());
  for (const Solver& solver : Solvers()) {
    (*status.mutable_solver_versions())[solver.description.name()] = solver.description.version();
  }
  status.set_uptime_seconds(
      std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count());
  status.set_process_id(getpid());
  status.set_notice(notice());
  status.set_waiting(scheduler_.Waiting());
  status.set_threads(options_.threads);
  FRG_ASSIGN_OR_RETURN(*status.mutable_flows(), jobs_.CountFlows());
  queue_.Refresh(std::nullopt, *status.mutable_flows());
  const Load load = scheduler_.load();
  status.set_running(load.running);
  status.set_computed(queue_.computed());
  status.set_memory_bytes(static_cast<double>(load.memory));
  status.set_memory_budget_bytes(static_cast<double>(scheduler_.memory_budget()));
  FRG_ASSIGN_OR_RETURN(const StoreSizes sizes, results_->Sizes());
  status.set_cache_bytes(static_cast<double>(sizes.cache_bytes));
  status.set_cache_limit_bytes(static_cast<double>(sizes.cache_limit_bytes));
  status.set_database_bytes(static_cast<double>(sizes.database_bytes));
  return status;
}

absl::Status Engine::Backup(const KeepGoing& keep_going,
                            const std::function<absl::Status(const std::string&)>& send) {
  // The copy loses its name once it is open, so a slow reader does not hold up the next backup.
  std::ifstream in;
  size_t bytes = 0;
  {
    const std::lock_guard lock(backup_mutex_);
    const std::filesystem::path copy = options_.home / kBackupFile;
    const absl::Cleanup remove = [&] { std::remove(copy.c_str()); };
    FRG_RETURN_IF_ERROR(database_->CopyTo(copy, keep_going));
    FRG_RETURN_IF_ERROR(Within("no backup was made", Database::Verify(copy, keep_going)));
    in.open(copy, std::ios::binary);
    bytes = std::filesystem::file_size(copy);
  }
  for (size_t left = bytes; left > 0;) {
    std::string piece(std::min(left, kChunkBytes), '\0');
    if (!in.read(piece.data(), std::ssize(piece))) return absl::ErrnoToStatus(errno, kBackupFile);
    FRG_RETURN_IF_ERROR(send(piece));
    left -= piece.size();
  }
  return absl::OkStatus();
}

}  // namespace frg
