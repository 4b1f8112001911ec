#include "server/analysis/flow_set.h"

#include <sys/mman.h>

#include <memory>
#include <random>

#include "server/jobs/names.h"
#include "server/trajectory/compute.h"
#include "server/trajectory/request.h"

namespace frg {
namespace {

// Faulting in small pages would take longer than filling them.
void AskForHugePages(Eigen::MatrixXf& matrix) {
  constexpr size_t kHugePage = 2 << 20;
  void* start = matrix.data();
  size_t bytes = matrix.size() * sizeof(float);
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr) {
    madvise(start, bytes, MADV_HUGEPAGE);
  }
}

}  // namespace

absl::StatusOr<std::vector<pb::Flow>> FlowSource::Await(const std::vector<std::string>& ids) const {
  std::vector<pb::Flow> flows;
  for (const std::string& id : ids) {
    if (flows.size() > kMaxSweepFlows) return Invalid("there are over ", kMaxSweepFlows, " flows");
    if (const auto number = FlowNumber(id)) {
      FRG_ASSIGN_OR_RETURN(flows.emplace_back(), engine.queue().Await(*number, keep_going));
      continue;
    }
    FRG_ASSIGN_OR_RETURN(const auto members, engine.sweeps().Await(id, keep_going));
    for (const pb::Flow& flow : members) {
      if (flow.state() != pb::SUCCEEDED) {
        return absl::AbortedError(
            absl::StrCat("flow ", flow.id(), " of sweep ", id, " failed or was ",
                         "cancelled; run the sweep again, or remove that flow"));
      }
      flows.push_back(flow);
    }
  }
  if (flows.empty()) return Invalid("there is no flow to work on");
  return flows;
}

absl::StatusOr<std::shared_ptr<void>> FlowSource::Reserve(
    size_t bytes, const std::vector<pb::Flow>& flows) const {
  size_t room = 0;
  for (const pb::Flow& flow : flows) {
    const auto parameters = Resolve(flow.parameters());
    if (parameters.ok() && !engine.scheduler().remote(*parameters)) {
      room = std::max(room, FlowMemory(*parameters, pb::TRAJECTORY));
    }
  }
  return engine.scheduler().Reserve(bytes, room, keep_going);
}

absl::Status FlowSource::Restore(const std::vector<pb::Flow>& flows) const {
  constexpr int64_t kBytesPerEntry = 16;  // of N^3, in a long trajectory
  std::vector<FlowRecord> missing;
  int64_t bytes = 0;
  for (const pb::Flow& flow : flows) {
    bytes +=
        kBytesPerEntry * static_cast<int64_t>(VertexShape{flow.parameters().nk(), false}.size());
    if (flow.stored() == pb::TRAJECTORY || flow.solver_version() != kSolverVersion) continue;
    FRG_ASSIGN_OR_RETURN(missing.emplace_back(),
                         engine.queue().Prepare(flow.parameters(), pb::TRAJECTORY));
    missing.back().recompute = true;
  }
  FRG_ASSIGN_OR_RETURN(const StoreSizes sizes, engine.results().Sizes());
  if (missing.size() < 2 || bytes > sizes.cache_limit_bytes) return absl::OkStatus();

  pb::CreateSweepRequest sweep;
  sweep.set_name(absl::StrCat(kOwnPrefix, "restore-", std::random_device()()));
  const auto span = absl::MakeSpan(missing);
  FRG_RETURN_IF_ERROR(
      engine.queue().Admit(span, [&] { return engine.jobs().AddSweep(sweep, span); }));
  absl::Status status = engine.sweeps().Await(sweep.name(), keep_going).status();
  status.Update(engine.sweeps().Remove(sweep.name(), absl::OkStatus));
  return status;
}

absl::StatusOr<FlowReader> FlowSource::Open(const pb::Flow& flow) const {
  FRG_ASSIGN_OR_RETURN(FlowReader reader, FlowReader::Open(engine.queue(), engine.results(), flow,
                                                           pb::TRAJECTORY, keep_going));
  if (reader.flow().id() == flow.id()) return reader;
  return absl::FailedPreconditionError(absl::StrCat(
      "flow ", flow.id(), " is from an older solver and its vertex is gone; use the new ",
      "result, flow ", reader.flow().id(), ", or run its sweep under a new name"));
}

absl::StatusOr<Eigen::MatrixXf> FlowSource::Snapshots(const pb::Flow& flow,
                                                      const std::vector<double>& times) const {
  FRG_ASSIGN_OR_RETURN(FlowReader reader, Open(flow));
  const size_t rows = reader.trajectory().shape().size();
  Eigen::MatrixXf snapshots(rows, times.size());
  AskForHugePages(snapshots);
  for (Eigen::Index i = 0; i < snapshots.cols(); ++i) {
    FRG_RETURN_IF_ERROR(reader.VertexAt(times[i], {snapshots.col(i).data(), rows}));
  }
  return snapshots;
}

absl::StatusOr<VertexShape> CommonShape(const std::vector<pb::Flow>& flows) {
  const pb::Flow& first = flows.front();
  for (const pb::Flow& flow : flows) {
    if (flow.parameters().nk() != first.parameters().nk()) {
      return Invalid("flow ", first.id(), " has nk ", first.parameters().nk(), " and flow ",
                     flow.id(), " has nk ", flow.parameters().nk(),
                     ", but all must have the same N_k");
    }
    if (flow.imported() != first.imported()) {
      return Invalid("of flows ", first.id(), " and ", flow.id(), " only one is imported, and its ",
                     "patches may differ; export and import the other too");
    }
    if (!(flow.final_time() > flow.start_time())) {
      return Invalid("flow ", flow.id(), " has a single snapshot, but needs a trajectory");
    }
  }
  return VertexShape{first.parameters().nk(), !first.imported()};
}

}  // namespace frg
