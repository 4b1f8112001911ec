#include "server/solver/solvers.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/parameters.h"
#include "common/status.h"
#include "server/orders/vocabulary.h"
#include "server/solver/imported/dense_space.h"
#include "server/solver/patch/patch_problem.h"
#include "server/solver/patch/wedge_space.h"
#include "server/solver/unity/parameters.h"
#include "server/solver/unity/unity_problem.h"
#include "server/solver/unity/unity_space.h"

namespace frg {
namespace {

void Rename(std::string& label) { label = orders::PresentLabel(label); }

}  // namespace

absl::StatusOr<System::Pointer> FindBuiltIn(const pb::Parameters& parameters) {
  return BuiltInSystem(parameters.system());
}

absl::StatusOr<ProblemPtr> Resolve(const pb::Parameters& requested, const SystemFinder& find) {
  if (!NamesASystem(requested)) return ResolvePatchProblem(requested);
  FRG_ASSIGN_OR_RETURN(System::Pointer system, find(requested));
  return ResolveUnityProblem(requested, std::move(system));
}

bool ResolvesQuickly(const pb::Parameters& requested) { return !NamesASystem(requested); }

absl::StatusOr<StateSpacePtr> SpaceOf(const pb::Parameters& parameters, bool imported,
                                      const SystemFinder& find, const Provenance& provenance) {
  if (imported) return std::make_shared<DenseSpace>(parameters.nk());
  if (NamesASystem(parameters)) {
    FRG_ASSIGN_OR_RETURN(System::Pointer system, find(parameters));
    return UnitySpaceOf(parameters, std::move(system), provenance);
  }
  return std::make_shared<WedgeSpace>(Band{parameters.tprime(), parameters.mu()}, parameters.nk());
}

SolverVersion DefaultSolver() { return {kPatchSolver, kSolverVersion}; }

std::optional<std::string> Outdated(const SolverVersion& version) {
  if (version == DefaultSolver() || version == SolverVersion{kUnitySolver, unity::kSolverVersion}) {
    return std::nullopt;
  }
  if (version.name == kUnitySolver) {
    return absl::StrCat(
        "Labels from version ", version.number,
        " of the truncated-unity solver follow an earlier rule, which depended on the file's cell, "
        "on small perturbations and on bands far from the Fermi level. Run the same command again "
        "for new ones.");
  }
  return absl::StrCat("Labels from solver version ", version.number, " follow an earlier rule, ",
                      "which could give a density wave or a higher harmonic another order's name. ",
                      "Run the same command again for new ones.");
}

void BringUpToDate(pb::Flow& flow) {
  if (!flow.has_start_scale() && flow.has_final_scale()) {
    flow.set_start_scale(flow.imported() ? kImportedStartScale : kStartScale);
  }
  if (!flow.has_solver_version()) return;
  if (!flow.has_solver()) flow.set_solver(kPatchSolver);
  if (flow.diverged()) flow.set_critical_scale(flow.final_scale());
  if (const auto note = Outdated({flow.solver(), flow.solver_version()})) flow.set_note(*note);
  const std::string stored = flow.leading();
  if (flow.has_leading()) Rename(*flow.mutable_leading());
  std::ranges::for_each(*flow.mutable_competing(), Rename);
  for (pb::Finding& finding : *flow.mutable_findings()) Rename(*finding.mutable_leading());
  if (flow.leading() != stored && !flow.has_note()) {
    flow.set_note(absl::StrCat("An earlier rule named this order ", stored, "."));
  }
}

void BringUpToDate(pb::Model& model) {
  if (model.state() != pb::SUCCEEDED) return;
  if (!model.has_start_scale()) {
    model.set_start_scale(model.imported_flows() ? kImportedStartScale : kStartScale);
  }
  std::ranges::for_each(*model.mutable_labels(), Rename);
  if (!IsOutdated(model)) return;
  model.set_note(*Outdated(VersionOf(model)));
  // Version 1 did not record whether the flows were given their nk.
  if (VersionOf(model) == SolverVersion{kPatchSolver, 1})
    model.set_checked(model.nk() == FlowParameters().nk);
}

}  // namespace frg
