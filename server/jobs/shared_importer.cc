#include "server/jobs/shared_importer.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "common/parameters.h"
#include "server/jobs/names.h"

namespace frg {
namespace {

bool IsOrderName(const std::string& name) {
  const auto plain = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  return !name.empty() && name.size() <= 100 && std::ranges::all_of(name, plain);
}

// What readers of a computed flow rely on. Anyone may have edited the file.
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
  for (const char* name : {"id", "state", "cached", "sweep", "create_time", "error", "progress",
                           "stored", "replaces", "note", "imported", "inputs", "legend"}) {
    pb::Flow::GetReflection()->ClearField(&flow, pb::Flow::descriptor()->FindFieldByName(name));
  }
  stored::Result result;
  result.set_keep(pb::SUMMARY);
  result.mutable_details()->mutable_patches()->Swap(flow.mutable_patches());
  result.mutable_details()->mutable_modes()->Swap(flow.mutable_modes());
  *result.mutable_summary() = std::move(flow);
  return result;
}

}  // namespace

SharedImporter::~SharedImporter() {
  if (done_) return;
  std::vector<int64_t> staged(results_.size());
  std::ranges::transform(results_, staged.begin(), &SharedResult::staged);
  engine_.results_->DiscardStaged(staged).IgnoreError();
}

absl::Status SharedImporter::Add(const pb::SharedPart& part) {
  if (done_ || part.has_name() != name_.empty()) {
    return Invalid("an import has one name as its first part, and one end as its last");
  }
  if (part.has_name()) {
    FRG_RETURN_IF_ERROR(CheckName(part.name()));
    name_ = part.name();
    return engine_.jobs_.GetSweep(name_).ok() ? JobStore::NameTaken(name_) : absl::OkStatus();
  }
  if (part.has_flow()) {
    const std::string which = absl::StrCat("the flow at index ", results_.size());
    return Within(which, AddFlow(part.flow()));
  }
  if (!part.has_end() || !solver_) return Invalid("the import has an empty part, or no flow");
  FRG_RETURN_IF_ERROR(engine_.jobs_.AddShared(name_, *solver_, results_));
  done_ = true;
  return absl::OkStatus();
}

absl::Status SharedImporter::AddFlow(pb::Flow flow) {
  if (results_.size() == kMaxSweepFlows) {
    return Invalid("an import may have at most ", kMaxSweepFlows, " flows");
  }
  if (flow.imported() || flow.solver_version() < 1) return Invalid("it is no result of frgd");
  BringUpToDate(flow);
  if (NamesASystem(flow.parameters())) FRG_RETURN_IF_ERROR(DefineSystemOf(flow));
  FRG_ASSIGN_OR_RETURN(const ProblemPtr problem, engine_.ProblemOf(flow));
  FRG_RETURN_IF_ERROR(CheckResults(flow, *problem));

  if (!solver_ || flow.solver_version() < solver_->number) {
    solver_ = SolverVersion{flow.solver(), flow.solver_version()};
  }
  const auto key = IsOutdated(flow) ? std::nullopt : std::optional(problem->Key());
  FRG_ASSIGN_OR_RETURN(const int64_t staged, engine_.results_->Stage(ResultOf(std::move(flow))));
  results_.push_back({staged, key});
  return absl::OkStatus();
}

absl::Status SharedImporter::DefineSystemOf(const pb::Flow& flow) {
  const auto text = flow.legend().find("system");
  if (text == flow.legend().end()) return Invalid("it lacks its system");
  pb::DefineSystemRequest request;
  request.set_name(flow.parameters().system());
  request.set_text(text->second);
  FRG_ASSIGN_OR_RETURN(const System::Pointer system, engine_.systems().Define(request));
  if (system->id() == flow.parameters().system_id()) return absl::OkStatus();
  return Invalid("its system is not the one that it was computed with");
}

}  // namespace frg
