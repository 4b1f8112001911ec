#include "server/jobs/shared_flow.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "server/store/upgrade.h"

namespace frg {
namespace {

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
                           (flow.has_leading() && flow.leading() != kUnresolved);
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
        "replaces", "note", "imported", "inputs", "legend"}) {
    pb::Flow::GetReflection()->ClearField(&flow, pb::Flow::descriptor()->FindFieldByName(name));
  }
  stored::Result result;
  result.set_keep(pb::SUMMARY);
  result.mutable_details()->mutable_patches()->Swap(flow.mutable_patches());
  result.mutable_details()->mutable_modes()->Swap(flow.mutable_modes());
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

}  // namespace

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

}  // namespace frg
