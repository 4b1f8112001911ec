// Parameters by name: the fields of the message Parameters, and the entries of its `values`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/messages.h"

namespace frg {

inline bool NamesASystem(const pb::Parameters& parameters) {
  return parameters.has_system() || parameters.has_system_id();
}

inline bool IsLevel(const std::string& name) {
  return name == "mu" || name == "dmu" || name == "filling";
}

// Those that have a field of their own, in its order. The regulator is the one that is no number.
const std::vector<std::string>& ParameterNames();

// The same, followed by the others that are set here, in alphabetical order.
std::vector<std::string> ParameterNames(const pb::Parameters& parameters);

bool HasField(const std::string& name);

// A mesh gets this value for every direction.
absl::Status SetParameter(pb::Parameters& parameters, const std::string& name, double value);
// Absent also for a mesh that differs by direction.
std::optional<double> GetParameter(const pb::Parameters& parameters, const std::string& name);
bool HasParameter(const pb::Parameters& parameters, const std::string& name);
void ClearParameter(pb::Parameters& parameters, const std::string& name);

// Such as "24", or "24x12" if the directions differ.
std::string MeshText(const pb::Parameters& parameters);

// `fixed`, with what is `given` in place of its own.
pb::Parameters Overridden(pb::Parameters fixed, const pb::Parameters& given);

// Takes the solver and the system of `from`, which all points of a sweep share.
void CopySolverAndSystem(const pb::Parameters& from, pb::Parameters& parameters);

}  // namespace frg
