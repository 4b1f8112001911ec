#pragma once

#include <optional>
#include <string>

#include "server/jobs/engine.h"

namespace frg {

// A result that another frgd has exported.
struct SharedFlow {
  stored::Result result;
  SolverVersion solver;
  std::optional<std::string> key;  // of its parameters, unless that solver is outdated
};

// Checks it, since anyone may have edited the file, and defines its system.
absl::StatusOr<SharedFlow> AcceptSharedFlow(Engine& engine, pb::Flow flow);

}  // namespace frg
