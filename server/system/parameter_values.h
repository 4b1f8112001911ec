// What a request says about a system's parameters and its level.
#pragma once

#include "absl/status/statusor.h"
#include "common/messages.h"
#include "server/system/system.h"

namespace frg {

// The fields of Parameters that a system may have as parameters of its own.
inline bool IsFieldOfSystems(const std::string& name) {
  return name == "tprime" || name == "u" || name == "v1" || name == "j";
}

// Those that have fields of their own, and those in `values`.
absl::StatusOr<ParameterValues> GivenValues(const pb::Parameters& requested);

// From mu or the filling, and otherwise 0.
absl::StatusOr<double> ChemicalPotential(const pb::Parameters& requested, const System& system);

}  // namespace frg
