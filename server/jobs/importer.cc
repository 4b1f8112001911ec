#include "server/jobs/importer.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/ascii.h"
#include "common/result_rows.h"
#include "server/jobs/names.h"
#include "server/jobs/shared_flow.h"
#include "server/solver/imported/dense_space.h"
#include "server/trajectory/frame_codec.h"

namespace frg {
namespace {

// Whether tables of imported flows, or of predictions from them, have such a column already.
bool IsTakenByResults(const std::string& name) {
  const auto column = ResultColumns().find(name);
  if (column != ResultColumns().end()) return column->second.of_imports;
  return name == "nk" || name == "regulator" || name == "reason" || name == "flow";
}

}  // namespace

Importer::~Importer() {
  if (!done_ && !staged_.empty()) results_.DiscardStaged(staged_).IgnoreError();
}

absl::Status Importer::Add(const pb::ImportPart& part) {
  if (done_ || part.has_header() != header_.name().empty()) {
    return Invalid("an import has one header as its first part, and one end as its last");
  }
  if (part.has_header()) return Start(part.header());
  if (part.has_data()) {
    return joiner_.Add(part.data(), [&](const auto& snapshot) { return AddSnapshot(snapshot); });
  }
  FRG_RETURN_IF_ERROR(CheckFlowComplete());
  if (part.has_end() && !staged_.empty()) {
    FRG_RETURN_IF_ERROR(takes_results() ? jobs_.AddShared(header_.name(), *oldest_, shared_)
                                        : jobs_.AddImport(header_.name(), header_.nk(), staged_));
    done_ = true;
    return absl::OkStatus();
  }
  if (!part.has_flow() && !part.has_result()) {
    return Invalid("the import has an empty part, or no flow");
  }
  if (part.has_result() != takes_results()) {
    return Invalid("nk is ", header_.nk(),
                   ", but must be 0 for results, and for vertices from 2 to ", kMaxImportedPatches);
  }
  if (staged_.size() == kMaxSweepFlows) {
    return Invalid("an import may have at most ", kMaxSweepFlows, " flows");
  }
  if (part.has_flow()) return StartFlow(part.flow());
  const std::string which = absl::StrCat("the flow at index ", staged_.size());
  return Within(which, AddResult(part.result()));
}

absl::Status Importer::AddResult(const pb::Flow& flow) {
  FRG_ASSIGN_OR_RETURN(const SharedFlow shared, AcceptSharedFlow(engine_, flow));
  if (!oldest_ || shared.solver.number < oldest_->number) oldest_ = shared.solver;
  FRG_ASSIGN_OR_RETURN(const int64_t id, results_.Stage(shared.result));
  staged_.push_back(id);
  shared_.push_back({id, shared.key});
  return absl::OkStatus();
}

absl::Status Importer::Start(const pb::ImportPart::Header& header) {
  FRG_RETURN_IF_ERROR(CheckName(header.name()));
  if (jobs_.GetSweep(header.name()).ok()) return JobStore::NameTaken(header.name());
  if (header.nk() < 0 || header.nk() == 1 || header.nk() > kMaxImportedPatches) {
    return Invalid("nk is ", header.nk(), ", but must be from 2 to ", kMaxImportedPatches);
  }
  if (header.input_names_size() > 16) return Invalid("an import may have at most 16 inputs");
  std::set<std::string> seen;
  for (const std::string& name : header.input_names()) {
    const bool plain = std::all_of(name.begin(), name.end(),
                                   [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
    if (!plain || name.empty() || name.size() > 40 || !seen.insert(name).second) {
      return Invalid("an input is named '", name.substr(0, 40),
                     "', but names must differ and have 1 to 40 letters, digits or underscores");
    }
    if (IsTakenByResults(name)) {
      return Invalid("an input is named '", name, "', which is a column of the results; rename it");
    }
  }
  header_ = header;
  if (takes_results()) return absl::OkStatus();
  // A snapshot, its bytes in the codec's order, and those packed.
  const size_t size = DenseSpace(header.nk()).Size();
  FRG_ASSIGN_OR_RETURN(
      memory_, engine_.scheduler().Reserve({"an import", 3 * size * sizeof(float)}, keep_going_));
  return absl::OkStatus();
}

absl::Status Importer::StartFlow(const pb::ImportPart::FlowStart& flow) {
  const std::string which = absl::StrCat("the flow at index ", staged_.size());
  const auto finite = [](double value) { return std::isfinite(value); };
  if (flow.inputs_size() != header_.input_names_size() ||
      !std::all_of(flow.inputs().begin(), flow.inputs().end(), finite)) {
    return Invalid(which, " must have ", header_.input_names_size(), " finite inputs");
  }
  const auto& times = flow.times();
  if (times.empty() || times.size() > kMaxSnapshots) {
    return Invalid(which, " has ", times.size(), " snapshots, but must have from 1 to ",
                   kMaxSnapshots);
  }
  if (!std::all_of(times.begin(), times.end(), finite) ||
      std::adjacent_find(times.begin(), times.end(), std::greater_equal()) != times.end()) {
    return Invalid("the times of ", which, " must be finite and increase: l = ln(8 / scale)");
  }

  stored::Result result;
  result.set_keep(pb::TRAJECTORY);
  pb::Flow& summary = *result.mutable_summary();
  for (int i = 0; i < flow.inputs_size(); ++i) {
    (*summary.mutable_inputs())[header_.input_names(i)] = flow.inputs(i);
  }
  summary.set_start_scale(kImportedStartScale);
  summary.set_start_time(*times.begin());
  summary.set_final_time(*times.rbegin());
  summary.set_final_scale(kImportedStartScale * std::exp(-summary.final_time()));
  result.mutable_layout()->set_kind(stored::Layout::SNAPSHOTS);
  *result.mutable_layout()->mutable_knots() = times;
  FRG_ASSIGN_OR_RETURN(const int64_t id, results_.Stage(result));
  staged_.push_back(id);
  frames_ = times.size();
  frame_ = 0;
  joiner_.Expect(frames_, DenseSpace(header_.nk()).Size());
  return absl::OkStatus();
}

absl::Status Importer::AddSnapshot(const std::vector<float>& snapshot) {
  if (!std::isfinite(MaxAbs(snapshot))) {
    return Invalid("the flow at index ", staged_.size() - 1,
                   " has a NaN, an infinity or a value beyond float32 in its snapshot at index ",
                   frame_, "; mask such snapshots out");
  }
  unstaged_.push_back(EncodeFrame(snapshot, 0));
  ++frame_;
  const size_t waiting_bytes = unstaged_.size() * snapshot.size() * sizeof(float);
  if (frame_ < frames_ && waiting_bytes < kChunkBytes) return absl::OkStatus();
  const int first = frame_ - static_cast<int>(unstaged_.size());
  return results_.StageFrames(staged_.back(), first, std::exchange(unstaged_, {}));
}

absl::Status Importer::CheckFlowComplete() const {
  if (frame_ == frames_) return absl::OkStatus();
  return Invalid("the flow at index ", staged_.size() - 1, " ends after ", frame_, " of its ",
                 frames_, " snapshots");
}

}  // namespace frg
