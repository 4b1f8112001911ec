#include "server/jobs/flow_reader.h"

#include <spdlog/spdlog.h>

#include <cmath>

#include "absl/cleanup/cleanup.h"
#include "common/numbers.h"

namespace frg {
namespace {

// Damage that comes back this often is the disk's, and recomputing will not mend it.
constexpr int kMaxRepairs = 3;

}  // namespace

absl::StatusOr<FlowReader> FlowReader::Open(Queue& queue, ResultStore& results, pb::Flow flow,
                                            pb::Keep need, KeepGoing keep_going) {
  FlowReader reader(queue, results, need, std::move(keep_going));
  reader.flow_ = std::move(flow);
  FRG_RETURN_IF_ERROR(reader.Load(/*may_replace=*/true));
  return reader;
}

absl::Status FlowReader::Load(bool may_replace) {
  for (int attempt = 0; attempt <= kMaxRepairs; ++attempt) {
    pin_ = results_->Pin(flow_.id());
    FRG_ASSIGN_OR_RETURN(frames_, results_->Find(flow_.id()));
    if (!frames_.damage.ok()) {
      FRG_RETURN_IF_ERROR(Discard(frames_.damage));
    } else if (frames_.stored >= need_) {
      trajectory_.emplace(frames_.layout, [results = results_, frames = frames_](int frame) {
        return results->ReadFrame(frames, frame);
      });
      return absl::OkStatus();
    }
    FRG_RETURN_IF_ERROR(Recompute(may_replace));
  }
  return absl::DataLossError(absl::StrCat("the vertex of flow ", flow_.id(), " cannot be stored"));
}

absl::Status FlowReader::Recompute(bool may_replace) {
  FRG_ASSIGN_OR_RETURN(FlowRecord record, queue_->Prepare(flow_.parameters(), need_));
  if (flow_.solver_version() != kSolverVersion) {
    if (!may_replace) {
      return absl::AbortedError(absl::StrCat(
          "flow ", flow_.id(), ", from an older solver, is damaged; ask again for a new result"));
    }
    record.request.set_replaces(flow_.id());
    *record.request.mutable_requested() = flow_.requested();
    FRG_ASSIGN_OR_RETURN(flow_, queue_->Submit(record));
    FRG_ASSIGN_OR_RETURN(flow_, queue_->Await(flow_.id(), keep_going_));
    return absl::OkStatus();
  }
  // A job of its own, for as long as it takes; the result lands under the same key.
  record.recompute = true;
  FRG_ASSIGN_OR_RETURN(const pb::Flow helper, queue_->Submit(record));
  const absl::Cleanup remove = [&] { queue_->Remove({int64_t{helper.id()}}).IgnoreError(); };
  return queue_->Await(helper.id(), keep_going_).status();
}

absl::Status FlowReader::Discard(const absl::Status& damage) {
  const absl::Status status = Within(absl::StrCat("flow ", flow_.id()), damage);
  if (flow_.imported()) return Within("import it again", status);
  spdlog::warn("{}; recomputing it", std::string(status.message()));
  return results_->DropFrames(frames_.result);
}

absl::Status FlowReader::VertexAt(double time, absl::Span<float> vertex) {
  for (int attempt = 0; true; ++attempt) {
    FRG_RETURN_IF_ERROR(keep_going_());
    absl::Status status = trajectory_->VertexAt(time, vertex);
    if (!absl::IsDataLoss(status) || attempt == kMaxRepairs) return status;
    // Frames also change when another request has more of them kept.
    FRG_ASSIGN_OR_RETURN(const StoredFrames now, results_->Find(flow_.id()));
    if (now.stored == frames_.stored) FRG_RETURN_IF_ERROR(Discard(status));
    FRG_RETURN_IF_ERROR(Load(/*may_replace=*/false));
  }
}

absl::StatusOr<std::vector<double>> SampleTimes(const pb::Sampling& sampling, double start,
                                                double stop, bool may_extrapolate) {
  if (IsOnlyTheStop(sampling)) return std::vector{stop};
  const auto& values =
      sampling.has_scales() ? sampling.scales().values() : sampling.times().values();
  const int count = sampling.snapshots() + values.size();
  if (count < 1 || count > kMaxSnapshots) {
    return Invalid("snapshots is ", count, ", but must be from 1 to ", kMaxSnapshots);
  }
  if (sampling.has_snapshots()) return EvenTimes(start, stop, count);

  // A final scale that was printed with four digits still counts as the stop.
  constexpr double kSlack = 5e-4;
  std::vector<double> times;
  for (double value : values) {
    const double time = sampling.has_scales() ? std::log(kStartScale / value) : value;
    if (time >= start - 1e-12 && time <= stop + kSlack) {
      times.push_back(std::clamp(time, start, stop));
    } else if (time > stop && may_extrapolate && std::isfinite(time)) {
      times.push_back(time);
    } else if (sampling.has_scales()) {
      return Invalid("scale is ", Shortest(value), ", but this flow runs from ",
                     kStartScale * std::exp(-start), " down to ", kStartScale * std::exp(-stop));
    } else {
      return Invalid("time is ", Shortest(value), ", but this flow runs from ", start, " to ",
                     stop);
    }
  }
  return times;
}

}  // namespace frg
