// What follows from a solver's description of itself (solver.proto), for both ends.
#pragma once

#include <string>

#include "common/messages.h"

namespace frg {

using Observables = google::protobuf::Map<std::string, pb::Observable>;

// Whether this solver may answer the request: it is the named one, or none is named and it fits.
bool MayAnswer(const pb::Solver& solver, const pb::Parameters& parameters);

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
