// What follows from a solver's description of itself (solver.proto), for both ends.
#pragma once

#include <algorithm>
#include <functional>
#include <string>

#include "common/messages.h"

namespace frg {

using Observables = google::protobuf::Map<std::string, pb::Observable>;

// How well a solver suits a request: 0 if it may not answer, 1 if none is named and it fits, and 2
// if it is the named one, or fits and is selected by a parameter.
int Suitability(const pb::Solver& solver, const pb::Parameters& parameters);

// The first of those that suit it best, or null. `describe` gives the description of each.
template <typename Solvers, typename Describe = std::identity>
auto BestSolver(const Solvers& solvers, const pb::Parameters& parameters, Describe describe = {}) {
  const auto suitability = [&](const auto& solver) {
    return Suitability(std::invoke(describe, solver), parameters);
  };
  const auto best = std::max_element(
      solvers.begin(), solvers.end(),
      [&](const auto& a, const auto& b) { return suitability(a) < suitability(b); });
  return best != solvers.end() && suitability(*best) > 0 ? &*best : nullptr;
}

// For a name that the solver does not have, these give a blank description: that of a physical
// parameter with any real value, or of a quantity without tolerance.
const pb::Solver::Parameter& ParameterOf(const pb::Solver& solver, const std::string& name);
const pb::Solver::Quantity& QuantityOf(const pb::Solver& solver, const std::string& name);

inline bool IsResolution(const pb::Solver::Parameter& parameter) {
  return parameter.role() == pb::Solver::Parameter::RESOLUTION;
}

bool GivesResolution(const pb::Solver& solver, const pb::Parameters& parameters);
// Such as "nk 48" or "mesh 24, range 2"; empty if the parameters leave the resolution open.
std::string ResolutionOf(const pb::Solver& solver, const pb::Parameters& parameters);
// Takes the resolution of `from`, also where that leaves it open.
void SetResolution(const pb::Solver& solver, const pb::Parameters& from,
                   pb::Parameters& parameters);

// How far another value may lie from one of this size, and still agree with it.
double Leeway(const pb::Solver::Quantity& quantity, double size);
// Whether both have the same observables, with values that agree.
bool Agree(const pb::Solver& solver, const Observables& a, const Observables& b);

}  // namespace frg
