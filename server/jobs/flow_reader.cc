#include "server/jobs/flow_reader.h"

#include <spdlog/spdlog.h>

#include <cmath>

#include "server/jobs/names.h"

namespace frg {
namespace {

// Damage that comes back this often is the disk's, and recomputing will not mend it.
constexpr int kMaxRepairs = 3;

}  // namespace

absl::StatusOr<FlowReader> FlowReader::Open(Engine& engine, pb::Flow flow, Options options,
                                            KeepGoing keep_going) {
  FlowReader reader(engine, options, std::move(keep_going));
  reader.flow_ = std::move(flow);
  FRG_ASSIGN_OR_RETURN(reader.space_, engine.SpaceOf(reader.flow_));
  FRG_RETURN_IF_ERROR(reader.Load(/*may_replace=*/true));
  return reader;
}

absl::Status FlowReader::Load(bool may_replace) {
  ResultStore& results = *engine_->results_;
  // A recomputation may need this memory.
  trajectory_.reset();
  memory_.reset();
  for (int attempt = 0; attempt <= kMaxRepairs; ++attempt) {
    pin_ = results.Pin(flow_.id());
    FRG_ASSIGN_OR_RETURN(frames_, results.Find(flow_.id()));
    if (!frames_.damage.ok()) {
      FRG_RETURN_IF_ERROR(Discard(frames_.damage));
    } else if (frames_.stored >= options_.need) {
      const size_t bytes = options_.reserves ? Trajectory::Memory(space_->Size()) : 0;
      FRG_ASSIGN_OR_RETURN(memory_,
                           engine_->scheduler().Reserve({"an export", bytes}, keep_going_));
      trajectory_.emplace(frames_.layout, [&results, frames = frames_](int frame) {
        return results.ReadFrame(frames, frame);
      });
      return CheckShared();
    }
    FRG_RETURN_IF_ERROR(Recompute(may_replace));
  }
  return absl::DataLossError(absl::StrCat("the vertex of flow ", flow_.id(), " cannot be stored"));
}

// Its results came in a file, and its frames were computed here.
absl::Status FlowReader::CheckShared() const {
  if (!flow_.shared() ||
      std::abs(trajectory_->stop() - flow_.final_time()) <= flow_.parameters().accuracy()) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "flow ", flow_.id(), " was imported with the final scale ", flow_.final_scale(),
      ", but its parameters give ", flow_.start_scale() * std::exp(-trajectory_->stop()),
      " here; submit them for a flow of your own"));
}

absl::Status FlowReader::Recompute(bool may_replace) {
  Queue& queue = engine_->queue();
  if (!IsOutdated(flow_)) {
    FRG_ASSIGN_OR_RETURN(const ProblemPtr problem, engine_->ProblemOf(flow_));
    FRG_RETURN_IF_ERROR(queue.Recompute({{problem, options_.need}}, keep_going_));
  } else if (may_replace) {
    FRG_ASSIGN_OR_RETURN(flow_, Replacement());
    // Another version may have other defaults, and other frames.
    FRG_ASSIGN_OR_RETURN(flow_, queue.Await(flow_.id(), keep_going_));
    FRG_ASSIGN_OR_RETURN(space_, engine_->SpaceOf(flow_));
  } else {
    return absl::AbortedError(absl::StrCat(
        "flow ", flow_.id(), ", from an older solver, is damaged; ask again for a new result"));
  }
  // The summary comes with the new frames.
  FRG_ASSIGN_OR_RETURN(flow_, queue.Await(flow_.id(), keep_going_));
  return absl::OkStatus();
}

// There is one for each flow and version, however often it is read.
absl::StatusOr<pb::Flow> FlowReader::Replacement() const {
  Queue& queue = engine_->queue();
  FRG_ASSIGN_OR_RETURN(FlowRecord record, queue.Prepare(flow_.requested(), options_.need));
  record.request.set_replaces(flow_.id());
  const std::string request_id = absl::StrCat(kOwnPrefix, "replaces-", flow_.id(), "-",
                                              record.course.next().problem->Version().number);
  FRG_ASSIGN_OR_RETURN(pb::Flow flow, queue.Submit(record, request_id));
  if (flow.state() != pb::FAILED && flow.state() != pb::CANCELLED) return flow;
  FRG_RETURN_IF_ERROR(queue.Remove(flow.id()));
  return queue.Submit(record, request_id);
}

absl::Status FlowReader::Discard(const absl::Status& damage) {
  const absl::Status status = Within(absl::StrCat("flow ", flow_.id()), damage);
  if (flow_.imported()) return Within("import it again", status);
  spdlog::warn("{}; recomputing it", std::string(status.message()));
  return engine_->results_->DropFrames(frames_.result);
}

absl::Status FlowReader::VertexAt(double time, absl::Span<float> vertex) {
  for (int attempt = 0; true; ++attempt) {
    FRG_RETURN_IF_ERROR(keep_going_());
    absl::Status status = trajectory_->VertexAt(time, vertex);
    if (!absl::IsDataLoss(status) || attempt == kMaxRepairs) return status;
    // Frames also change when another request has more of them kept.
    FRG_ASSIGN_OR_RETURN(const StoredFrames now, engine_->results_->Find(flow_.id()));
    if (now.stored == frames_.stored) FRG_RETURN_IF_ERROR(Discard(status));
    FRG_RETURN_IF_ERROR(Load(/*may_replace=*/false));
  }
}

}  // namespace frg
