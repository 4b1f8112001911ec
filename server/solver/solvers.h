// The solvers of this program, and the one place that chooses between them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "server/solver/solver.h"

namespace frg {

// The list in solvers.cc, and what Register has added.
const std::vector<Solver>& Solvers();
// For a solver that only some programs link, while their globals are initialised. Gives true.
bool Register(Solver solver);

// Of the solver that these parameters go to; blank if this program lacks it.
const pb::Solver& SolverOf(const pb::Parameters& parameters);

inline bool HasVertex(const pb::Parameters& parameters) {
  return !SolverOf(parameters).vertex().empty();
}
inline std::string ResolutionOf(const pb::Parameters& parameters) {
  return ResolutionOf(SolverOf(parameters), parameters);
}
inline bool GivesResolution(const pb::Parameters& parameters) {
  return GivesResolution(SolverOf(parameters), parameters);
}
inline void SetResolution(const pb::Parameters& from, pb::Parameters& parameters) {
  SetResolution(SolverOf(parameters), from, parameters);
}

// Gives the system that parameters name.
using SystemFinder = std::function<absl::StatusOr<System::Pointer>(const pb::Parameters&)>;

// The finder for code that has no store: it knows the built-in systems, by their names.
absl::StatusOr<System::Pointer> FindBuiltIn(const pb::Parameters& parameters);

// Fills in defaults, finds mu, makes the values canonical and checks them.
absl::StatusOr<ProblemPtr> Resolve(const pb::Parameters& requested,
                                   const SystemFinder& find = FindBuiltIn);

// Of the frames of a flow with these complete parameters. An error if the solver has no vertex.
absl::StatusOr<StateSpacePtr> SpaceOf(const pb::Parameters& parameters, bool imported,
                                      const SystemFinder& find, const Provenance& provenance);

// A group that the description lists as `derived`, for a flow with its arrays but without a vertex.
absl::StatusOr<Named<SmallArray>> Derive(const std::string& group, const pb::Flow& flow,
                                         const SystemFinder& find);

// Whether results of that version are not what this program computes.
bool IsOutdated(const SolverVersion& version);
inline bool IsOutdated(const pb::Flow& flow) {
  return flow.has_solver() && IsOutdated({flow.solver(), flow.solver_version()});
}
inline bool IsOutdated(const pb::Model& model) {
  return !model.imported_flows() && IsOutdated({model.solver(), model.solver_version()});
}

}  // namespace frg
