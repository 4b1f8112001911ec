#include "server/jobs/importer.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include "absl/strings/ascii.h"
#include "common/result_rows.h"
#include "server/jobs/names.h"
#include "server/solver/imported/dense_space.h"
#include "server/store/upgrade.h"
#include "server/trajectory/frame_codec.h"

namespace frg {
namespace {

// A result that another frgd has exported.
struct SharedFlow {
  stored::Result result;
  SolverVersion solver;
  std::optional<std::string> key;  // of its parameters, unless that solver is outdated
};

bool IsOrderName(const std::string& name) {
  const auto plain = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  return !name.empty() && name.size() <= 100 && std::ranges::all_of(name, plain);
}

// What readers of a computed flow rely on.
absl::Status CheckResults(const pb::Flow& flow, const Problem& problem) {
  const SolverVersion own = problem.Version();
  if (flow.solver() != own.name || flow.solver_version() > own.number) {
    return Invalid("it is from a newer solver than this frgd has; upgrade frgd");
  }
  const pb::Parameters complete = problem.Parameters();
  for (const std::string& name : ParameterNames(complete)) {
    if (HasParameter(complete, name) && !HasParameter(flow.parameters(), name)) {
      return Invalid("it lacks the parameter ", name);
    }
  }
  const pb::Solver& solver = SolverOf(complete);
  for (const auto& [name, observable] : flow.observables()) {
    if (QuantityOf(solver, name).name().empty()) return Invalid("its observables are damaged");
  }
  if (solver.vertex().empty()) {
    const bool has_order = HasScale(flow) || flow.has_instability() || !flow.growth().empty() ||
                           (flow.has_leading() && !IsOrderName(flow.leading()));
    return has_order ? Invalid("its results are damaged") : absl::OkStatus();
  }
  // Earlier versions had other start scales.
  const double start = IsOutdated(flow) ? flow.start_scale() : problem.StartScale();
  const double stop = start * std::exp(-flow.final_time());
  if (flow.start_time() != 0 || flow.start_scale() != start ||
      !(flow.final_time() > 0 && std::abs(stop / flow.final_scale() - 1) < 1e-6)) {
    return Invalid("its final_scale does not fit its times");
  }
  const int patches = complete.nk();
  const auto fits = [&](const pb::ChannelMode& mode) { return mode.eigenvector_size() == patches; };
  const auto has_value = [&](const auto& rate) {
    return IsOrderName(rate.first) && flow.susceptibility().contains(rate.first);
  };
  if (!IsOrderName(flow.leading()) || !std::ranges::all_of(flow.competing(), IsOrderName) ||
      flow.instability().q_size() > 3 || flow.patches_size() != patches ||
      !std::ranges::all_of(flow.modes(), fits) ||
      !std::all_of(flow.growth().begin(), flow.growth().end(), has_value)) {
    return Invalid("its results are damaged");
  }
  return absl::OkStatus();
}

// Without what described the flow's place in the other daemon.
stored::Result ResultOf(pb::Flow flow) {
  for (const char* name :
       {"id", "state", "cached", "sweep", "create_time", "error", "failure", "progress", "stored",
        "replaces", "note", "imported", "inputs", "legend", "arrays"}) {
    pb::Flow::GetReflection()->ClearField(&flow, pb::Flow::descriptor()->FindFieldByName(name));
  }
  stored::Result result;
  result.set_keep(pb::SUMMARY);
  result.mutable_details()->mutable_patches()->Swap(flow.mutable_patches());
  result.mutable_details()->mutable_modes()->Swap(flow.mutable_modes());
  result.mutable_details()->mutable_contenders()->Swap(flow.mutable_contenders());
  *result.mutable_summary() = std::move(flow);
  return result;
}

absl::Status DefineSystemOf(Engine& engine, const pb::Flow& flow) {
  const auto text = flow.legend().find("system");
  if (text == flow.legend().end()) return Invalid("it lacks its system");
  pb::DefineSystemRequest request;
  request.set_name(flow.parameters().system());
  request.set_text(text->second);
  FRG_ASSIGN_OR_RETURN(const System::Pointer system, engine.systems().Define(request));
  if (system->id() == flow.parameters().system_id()) return absl::OkStatus();
  return Invalid("its system is not the one that it was computed with");
}

// Checks it, since anyone may have edited the file, and defines its system.
absl::StatusOr<SharedFlow> AcceptSharedFlow(Engine& engine, pb::Flow flow) {
  if (flow.imported() || flow.solver_version() < 1) return Invalid("it is no result of frgd");
  BringUpToDate(flow);
  if (NamesASystem(flow.parameters())) FRG_RETURN_IF_ERROR(DefineSystemOf(engine, flow));
  FRG_ASSIGN_OR_RETURN(const ProblemPtr problem, engine.ProblemOf(flow));
  FRG_RETURN_IF_ERROR(CheckResults(flow, *problem));
  SharedFlow shared{.solver = {flow.solver(), flow.solver_version()}};
  if (!IsOutdated(flow)) shared.key = problem->Key();
  shared.result = ResultOf(std::move(flow));
  return shared;
}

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
