// What a solver gives to be run, cached, checked, swept, exported, drawn and learnt.
// tests/toy/free_electrons.cc is a whole example.
#pragma once

#include <google/protobuf/text_format.h>

#include "common/descriptions.h"
#include "common/status.h"
#include "server/solver/problem.h"
#include "server/solver/state_space.h"
#include "server/system/system.h"

namespace frg {

// In these functions the system is null unless the description says that the solver takes one.
struct Solver {
  pb::Solver description;
  // Fills in defaults and checks the values. The names, and which are whole, have been checked.
  absl::StatusOr<ProblemPtr> (*resolve)(const pb::Parameters& requested,
                                        const System::Pointer& system);
  // Of the frames of a flow with these complete parameters. Null if the solver has no vertex.
  absl::StatusOr<StateSpacePtr> (*space)(const pb::Parameters& complete,
                                         const System::Pointer& system,
                                         const Provenance& provenance) = nullptr;
  // Without a vertex: one of the description's `derived` groups, from a flow with its arrays. It
  // calls PollStop(), and throws StatusError.
  Named<SmallArray> (*derive)(const std::string& group, const pb::Flow& flow,
                              const System::Pointer& system) = nullptr;
};

// `rest` holds the other fields, in protobuf's text format.
inline pb::Solver Description(const SolverVersion& version, const std::string& rest) {
  pb::Solver description;
  if (!google::protobuf::TextFormat::ParseFromString(rest, &description)) {
    throw StatusError(absl::InternalError("the description of " + version.name + " is damaged"));
  }
  description.set_name(version.name);
  description.set_version(version.number);
  return description;
}

// The request without those of its values that are the solver's own, and so not the system's.
inline pb::Parameters WithoutOwnValues(const pb::Solver& solver, pb::Parameters requested) {
  for (const pb::Solver::Parameter& own : solver.parameters()) {
    if (!HasField(own.name())) requested.mutable_values()->erase(own.name());
  }
  return requested;
}

}  // namespace frg
