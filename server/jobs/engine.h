// The daemon without its network side: the store, the queue and the threads that work on it.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>

#include "frg/v1/service.pb.h"
#include "server/jobs/local_executor.h"
#include "server/jobs/sweeps.h"
#include "server/store/model_store.h"
#include "server/store/system_store.h"
#include "server/trajectory/table_cache.h"

namespace frg {

struct EngineOptions {
  std::filesystem::path home;
  int threads = 1;
  size_t memory_bytes = size_t{4} << 30;
  int64_t cache_bytes = int64_t{20} << 30;
  // The flows that another executor claims.
  Scheduler::IsRemote is_remote;
  // In place of ComputeFlow.
  LocalExecutor::Solver solver;
};

// Thread-safe. The caller makes sure that no other process uses the same home.
class Engine {
 public:
  // Resumes whatever is pending.
  static absl::StatusOr<std::unique_ptr<Engine>> Start(
      const EngineOptions& options, const KeepGoing& keep_going = absl::OkStatus);

  static std::filesystem::path CrashReport(const std::filesystem::path& home) {
    return home / "crashed";
  }

  // By a flow's number or a sweep's name.
  absl::StatusOr<pb::Job> Get(const std::string& id);
  absl::Status Cancel(const std::string& id);
  absl::Status Remove(const std::string& id, const KeepGoing& keep_going);
  // Gives the room of removed jobs back to the disk.
  void FreeRoom(const KeepGoing& keep_going);

  absl::StatusOr<pb::ListFlowsResponse> ListFlows(const pb::ListFlowsRequest& request);
  absl::StatusOr<pb::ListSweepsResponse> ListSweeps(const pb::Page& page);
  absl::StatusOr<pb::DaemonStatus> Status();

  // Passes a consistent copy of the database file to `send`, piece by piece.
  absl::Status Backup(const KeepGoing& keep_going,
                      const std::function<absl::Status(const std::string&)>& send);

  // The queue gives flows without them.
  absl::StatusOr<pb::Flow> WithArrays(int64_t flow) { return jobs_.GetFlow(flow); }
  // Of a stored flow.
  absl::StatusOr<ProblemPtr> ProblemOf(const pb::Flow& flow) {
    return Resolve(flow.parameters(), systems_.Finder());
  }
  absl::StatusOr<StateSpacePtr> SpaceOf(const pb::Flow& flow) {
    return frg::SpaceOf(flow.parameters(), flow.imported(), systems_.Finder(),
                        {flow.solver_version(), flow.symmetry()});
  }

  // Why jobs are held up, for those who wait for them; empty if they are not.
  void SetNotice(std::string notice);
  std::string notice();

  // What was running when the daemon last crashed.
  const std::vector<int64_t>& crash_suspects() const { return crash_suspects_; }

  // Runs a write beside the database, with the room that is kept free for that.
  absl::Status WithSpareRoom(absl::FunctionRef<absl::Status()> write) {
    return database_->WithSpareRoom(write);
  }
  // Models lie in the same database, but belong to the folders above this one.
  ModelStore NewModelStore() { return ModelStore(*database_); }
  int64_t cache_limit() const { return options_.cache_bytes; }

  // The services that others call. The stores of jobs and results are this folder's alone.
  Queue& queue() { return queue_; }
  Sweeps& sweeps() { return sweeps_; }
  Scheduler& scheduler() { return scheduler_; }
  SystemStore& systems() { return systems_; }
  Changes& changes() { return changes_; }

 private:
  friend class FlowReader;
  friend class Importer;

  Engine(const EngineOptions& options, std::unique_ptr<Database> database,
         std::unique_ptr<ResultStore> results);

  EngineOptions options_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::vector<int64_t> crash_suspects_;
  std::unique_ptr<Database> database_;
  std::unique_ptr<ResultStore> results_;
  JobStore jobs_;
  SystemStore systems_;
  TableCache tables_;
  Changes changes_;
  Scheduler scheduler_;
  Queue queue_;
  Sweeps sweeps_;
  std::optional<LocalExecutor> executor_;
  std::mutex backup_mutex_, notice_mutex_;
  std::string notice_;
};

}  // namespace frg
