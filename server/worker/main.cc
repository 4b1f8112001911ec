// frg-worker FOLDER: computes one task of a job array. frgd submits it; see batch_folder.h.
#include <tbb/global_control.h>

#include <cstdlib>
#include <iostream>
#include <map>

#include "common/status.h"
#include "server/solver/solvers.h"
#include "server/trajectory/compute.h"
#include "server/worker/batch_folder.h"

namespace frg {
namespace {

constexpr int kMaxRequeues = 3;

int SlurmNumber(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : std::stoi(value);
}

absl::Status Work(const BatchFolder& folder) {
  if (SlurmNumber("SLURM_RESTART_COUNT", 0) > kMaxRequeues) {
    return absl::AbortedError("the task was requeued too often");
  }
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism,
                                    SlurmNumber("SLURM_CPUS_PER_TASK", 1));
  FRG_ASSIGN_OR_RETURN(const stored::Batch batch, folder.ReadBatch());
  const int task = SlurmNumber("SLURM_ARRAY_TASK_ID", 0);
  std::map<std::string, System::Pointer> systems;
  for (const auto& [id, definition] : batch.systems()) {
    FRG_ASSIGN_OR_RETURN(systems[id], System::Create(definition));
  }
  const auto find = [&](const pb::Parameters& named) { return systems.at(named.system_id()); };
  TableCache tables(0);
  std::shared_ptr<const Tables> shared;  // keeps the last one
  for (int i = 0; i < batch.flows_size(); ++i) {
    const stored::Batch::Flow& flow = batch.flows(i);
    if (flow.task() != task || !folder.NeedsWork(i)) continue;
    FRG_ASSIGN_OR_RETURN(const ProblemPtr problem, Resolve(flow.parameters(), find));
    if (problem->Key() != flow.key()) {
      return absl::FailedPreconditionError("frg-worker and frgd have different solver versions");
    }
    std::cout << "computing " << flow.key() << std::endl;
    shared = tables.Get(*problem);
    tables.Trim();
    absl::StatusOr<stored::Result> result = ComputeFlow(*problem, tables, {.keep = flow.keep()});
    if (absl::IsResourceExhausted(result.status())) return result.status();  // a retry gets more
    stored::Outcome outcome;
    outcome.set_key(problem->Key());
    if (result.ok()) {
      *outcome.mutable_result() = *std::move(result);
    } else {
      outcome.set_error(std::string(result.status().message()));
      outcome.set_code(static_cast<int>(result.status().code()));
    }
    FRG_RETURN_IF_ERROR(folder.WriteOutcome(i, outcome));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace frg

int main(int argc, char** argv) {
  const absl::Status status = frg::Guarded([&] {
    return argc == 2
               ? frg::Work(frg::BatchFolder(argv[1]))
               : frg::Invalid("frgd --executor slurm runs this program; it is not for direct use");
  });
  if (!status.ok()) std::cerr << "frg-worker: " << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
