#pragma once

#include "server/solver/solvers.h"

namespace frg {

// Resolves a request for a system that no store holds.
inline absl::StatusOr<ProblemPtr> ResolveOn(pb::Parameters request, const System::Pointer& system) {
  request.set_system_id(system->id());
  return Resolve(request, [&](const pb::Parameters& /*named*/) { return system; });
}

}  // namespace frg
