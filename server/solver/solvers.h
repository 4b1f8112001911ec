// The one place that chooses between the solvers.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "server/solver/problem.h"
#include "server/solver/state_space.h"
#include "server/system/system.h"

namespace frg {

// Gives the system that parameters name.
using SystemFinder = std::function<absl::StatusOr<System::Pointer>(const pb::Parameters&)>;

// The finder for code that has no store: it knows the built-in systems, by their names.
absl::StatusOr<System::Pointer> FindBuiltIn(const pb::Parameters& parameters);

// Fills in defaults, finds mu, makes the values canonical and checks them.
absl::StatusOr<ProblemPtr> Resolve(const pb::Parameters& requested,
                                   const SystemFinder& find = FindBuiltIn);

// Whether Resolve takes only microseconds. For a system it may have to count the states.
bool ResolvesQuickly(const pb::Parameters& requested);

// Of the frames of a flow with these complete parameters.
absl::StatusOr<StateSpacePtr> SpaceOf(const pb::Parameters& parameters, bool imported,
                                      const SystemFinder& find, const Provenance& provenance);

// The solver for requests that name none.
SolverVersion DefaultSolver();

// What a reader must know about a result from an earlier version of a solver. Absent for the
// current one.
std::optional<std::string> Outdated(const SolverVersion& version);
inline bool IsOutdated(const pb::Flow& flow) {
  return flow.has_solver() && Outdated({flow.solver(), flow.solver_version()});
}
inline SolverVersion VersionOf(const pb::Model& model) {
  return {model.solver().empty() ? DefaultSolver().name : model.solver(), model.solver_version()};
}
inline bool IsOutdated(const pb::Model& model) {
  return !model.imported_flows() && Outdated(VersionOf(model));
}

// Fills in what a result from an earlier release lacks, and its note.
void BringUpToDate(pb::Flow& flow);
void BringUpToDate(pb::Model& model);

}  // namespace frg
