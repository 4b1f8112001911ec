// Parameters by name: the fields of the message Parameters, and a system's own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/messages.h"

namespace frg {

// This setting has no field, and travels with a system's parameters.
inline constexpr const char* kZoom = "zoom";

inline bool NamesASystem(const pb::Parameters& parameters) {
  return parameters.has_system() || parameters.has_system_id();
}

inline bool IsLevel(const std::string& name) {
  return name == "mu" || name == "dmu" || name == "filling";
}

// The settings that only a system has, and that have a field.
inline bool IsResolutionOfSystems(const std::string& name) {
  return name == "mesh" || name == "range" || name == "hop_range";
}

// Those that have a field of their own, in its order. The regulator is the one that is no number.
const std::vector<std::string>& ParameterNames();

// The same, followed by the system's own that are set here, in alphabetical order.
std::vector<std::string> ParameterNames(const pb::Parameters& parameters);

// Any other name is taken for one of a system's. A mesh gets this value for every direction.
absl::Status SetParameter(pb::Parameters& parameters, const std::string& name, double value);
// Absent also for a mesh that differs by direction.
std::optional<double> GetParameter(const pb::Parameters& parameters, const std::string& name);
bool HasParameter(const pb::Parameters& parameters, const std::string& name);

// Such as "24", or "24x12" if the directions differ.
std::string MeshText(const pb::Parameters& parameters);

// Such as "nk 48" or "mesh 24, range 2"; empty if the parameters leave the resolution open.
std::string ResolutionOf(const pb::Parameters& parameters);

// Takes the nk, mesh and range of `from`, also where it has none. A hop_range takes the place of
// the range, which follows from it.
void SetResolution(const pb::Parameters& from, pb::Parameters& parameters);

}  // namespace frg
