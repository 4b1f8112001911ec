#include "server/store/upgrade.h"

#include <algorithm>

#include "server/orders/vocabulary.h"

namespace frg {
namespace {

// Version 0.1 had one solver, and did not record these.
constexpr const char* kFirstSolver = "patch";
constexpr double kFirstStartScale = 8;
constexpr int kFirstDefaultPatches = 48;

void Rename(std::string& label) { label = orders::PresentLabel(label); }

// Version 0.1 kept no example, and trained the paper's network in another time.
void AddExample(pb::Model& model) {
  model.set_common_time(model.architecture() == "paper");
  pb::Parameters& example = *model.mutable_example() = model.fixed();
  if (model.imported_flows()) return;
  for (const pb::Model::Input& input : model.inputs()) {
    SetParameter(example, input.name(), (input.low() + input.high()) / 2).IgnoreError();
  }
}

}  // namespace

std::string NoteOnOutdated(const SolverVersion& version) {
  std::string what = absl::StrCat("These results are from version ", version.number, " of the ",
                                  version.name, " solver, which this frgd does not have");
  if (version.name == kFirstSolver) {
    what =
        absl::StrCat("Labels from solver version ", version.number, " follow an earlier rule, ",
                     "which could give a density wave or a higher harmonic another order's name");
  } else if (version.name == "unity") {
    what = absl::StrCat(
        "Labels from version ", version.number,
        " of the truncated-unity solver follow an earlier rule, which depended on the file's cell, "
        "on small perturbations and on bands far from the Fermi level");
  }
  return what + ". Run the same command again for new ones.";
}

void BringUpToDate(pb::Flow& flow) {
  if (flow.check() == pb::CHECK_UNSPECIFIED) flow.set_check(pb::UNCHECKED);
  if (!flow.has_start_scale() && flow.has_final_scale()) flow.set_start_scale(kFirstStartScale);
  flow.set_default_resolution(!flow.imported() && !GivesResolution(flow.requested()));
  if (!flow.has_solver_version()) return;
  if (!flow.has_solver()) flow.set_solver(kFirstSolver);
  if (flow.diverged()) flow.set_critical_scale(flow.final_scale());
  if (IsOutdated(flow)) flow.set_note(NoteOnOutdated({flow.solver(), flow.solver_version()}));
  const std::string stored = flow.leading();
  if (flow.has_leading()) Rename(*flow.mutable_leading());
  std::ranges::for_each(*flow.mutable_competing(), Rename);
  for (pb::Finding& finding : *flow.mutable_findings()) {
    Rename(*finding.mutable_leading());
    if (finding.resolution().empty()) finding.set_resolution(ResolutionOf(finding.parameters()));
  }
  if (flow.leading() != stored && !flow.has_note()) {
    flow.set_note(absl::StrCat("An earlier rule named this order ", stored, "."));
  }
}

void BringUpToDate(pb::Model& model) {
  if (model.solver().empty() && model.solver_version() > 0) model.set_solver(kFirstSolver);
  if (model.state() != pb::SUCCEEDED) {
    // A checkpoint of version 0.1 is for another loss, and this makes the training ignore it.
    if (!model.has_example()) model.clear_training_flows();
    return;
  }
  if (!model.has_start_scale()) model.set_start_scale(kFirstStartScale);
  if (!model.has_example()) AddExample(model);
  model.set_resolution(ResolutionOf(model.fixed()));
  model.set_example_resolution(ResolutionOf(model.example()));
  std::ranges::for_each(*model.mutable_labels(), Rename);
  if (!IsOutdated(model)) return;
  model.set_note(NoteOnOutdated({model.solver(), model.solver_version()}));
  // Version 0.1 did not record whether the flows were given their nk.
  if (model.solver() == kFirstSolver && model.solver_version() == 1) {
    model.set_checked(model.nk() == kFirstDefaultPatches);
  }
}

void BringRequestUpToDate(pb::Flow& request) {
  if (request.check() != pb::CHECK_UNSPECIFIED) return;
  request.set_check(GivesResolution(request.requested()) ? pb::UNCHECKED : pb::CHECKED);
}

}  // namespace frg
