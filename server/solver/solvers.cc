#include "server/solver/solvers.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "common/numbers.h"
#include "server/solver/imported/dense_space.h"
#include "server/solver/ordered/ordered_problem.h"
#include "server/solver/parquet/parquet_problem.h"
#include "server/solver/patch/patch_problem.h"
#include "server/solver/unity/unity_problem.h"
#include "server/system/parameter_values.h"

namespace frg {
namespace {

std::vector<Solver>& Registry() {
  static auto* const solvers =
      new std::vector<Solver>{PatchSolver(), UnitySolver(), ParquetSolver(), OrderedSolver()};
  return *solvers;
}

const Solver* Find(const pb::Parameters& parameters) {
  return BestSolver(Solvers(), parameters, &Solver::description);
}

absl::Status NotAParameter(const pb::Solver& solver, const std::string& name) {
  const auto by_name = [](std::string* out, const auto& parameter) { *out += parameter.name(); };
  return Invalid("there is no parameter '", name.substr(0, 40), "' in the ", solver.name(),
                 " solver, which takes ", absl::StrJoin(solver.parameters(), ", ", by_name),
                 solver.takes_system() ? " and those of its system"
                                       : "; a system, such as square, has others");
}

// What the description alone can tell. A system checks the names that may be its own.
absl::Status CheckNames(const pb::Solver& solver, const pb::Parameters& requested) {
  for (const std::string& name : ParameterNames()) {
    if (!HasParameter(requested, name) || (solver.takes_system() && IsFieldOfSystems(name)))
      continue;
    if (ParameterOf(solver, name).name().empty()) return NotAParameter(solver, name);
  }
  for (const auto& [name, value] : requested.values()) {
    const pb::Solver::Parameter& parameter = ParameterOf(solver, name);
    if (!solver.takes_system() && HasField(name)) return Invalid(name, " must go into its field");
    if (!solver.takes_system() && parameter.name().empty()) return NotAParameter(solver, name);
    if (parameter.whole() && !(value == std::round(value) && std::abs(value) <= 1e9)) {
      return Invalid(name, " is ", Shortest(value), ", but must be a small whole number");
    }
  }
  return absl::OkStatus();
}

// The solver and the system of a request.
absl::StatusOr<std::pair<const Solver*, System::Pointer>> Choose(const pb::Parameters& parameters,
                                                                 const SystemFinder& find) {
  const Solver* solver = Find(parameters);
  if (solver == nullptr) {
    const auto by_name = [](std::string* out, const Solver& s) { *out += s.description.name(); };
    return Invalid("solver is '", parameters.solver().substr(0, 40), "', but must be one of ",
                   absl::StrJoin(Solvers(), ", ", by_name));
  }
  const pb::Solver& description = solver->description;
  if (description.takes_system() != NamesASystem(parameters)) {
    return Invalid(
        "solver is ", description.name(),
        description.takes_system() ? ", which needs a system" : ", which takes no system");
  }
  if (!description.takes_system()) return std::pair(solver, System::Pointer());
  FRG_ASSIGN_OR_RETURN(System::Pointer system, find(parameters));
  const auto check = [&](const auto& owned) {
    for (const auto& own : owned) {
      if (!system->defaults().contains(own.name())) continue;
      return Invalid("the system has a parameter ", own.name(), ", and the ", description.name(),
                     " solver uses that name too; rename it in the system's file");
    }
    return absl::OkStatus();
  };
  FRG_RETURN_IF_ERROR(check(description.parameters()));
  FRG_RETURN_IF_ERROR(check(description.observables()));
  return std::pair(solver, std::move(system));
}

}  // namespace

const std::vector<Solver>& Solvers() { return Registry(); }

bool Register(Solver solver) {
  Registry().push_back(std::move(solver));
  return true;
}

const pb::Solver& SolverOf(const pb::Parameters& parameters) {
  const Solver* solver = Find(parameters);
  return solver == nullptr ? pb::Solver::default_instance() : solver->description;
}

absl::StatusOr<System::Pointer> FindBuiltIn(const pb::Parameters& parameters) {
  return BuiltInSystem(parameters.system());
}

absl::StatusOr<ProblemPtr> Resolve(const pb::Parameters& requested, const SystemFinder& find) {
  FRG_ASSIGN_OR_RETURN(const auto chosen, Choose(requested, find));
  const auto& [solver, system] = chosen;
  FRG_RETURN_IF_ERROR(CheckNames(solver->description, requested));
  return solver->resolve(requested, system);
}

absl::StatusOr<StateSpacePtr> SpaceOf(const pb::Parameters& parameters, bool imported,
                                      const SystemFinder& find, const Provenance& provenance) {
  if (imported) return std::make_shared<DenseSpace>(parameters.nk());
  FRG_ASSIGN_OR_RETURN(const auto chosen, Choose(parameters, find));
  const auto& [solver, system] = chosen;
  if (solver->space != nullptr) return solver->space(parameters, system, provenance);
  return Invalid("the ", solver->description.name(), " solver has no vertex, but only observables");
}

absl::StatusOr<Named<SmallArray>> Derive(const std::string& group, const pb::Flow& flow,
                                         const SystemFinder& find) {
  FRG_ASSIGN_OR_RETURN(const auto chosen, Choose(flow.parameters(), find));
  const auto& [solver, system] = chosen;
  return solver->derive(group, flow, system);
}

bool IsOutdated(const SolverVersion& version) {
  return std::ranges::none_of(Solvers(), [&](const Solver& solver) {
    return solver.description.version() == version.number &&
           solver.description.name() == version.name;
  });
}

}  // namespace frg
