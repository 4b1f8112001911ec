#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"

namespace frg {

// The flow that `id` stands for, if it is a whole number.
std::optional<int64_t> FlowNumber(const std::string& id);

// Starts the names of the sweeps that the daemon makes and removes by itself.
inline constexpr const char* kOwnPrefix = "frgd:";

// For the names that users give to sweeps and models, which must not read as a flow, as a model's
// version or as the daemon's own.
absl::Status CheckName(const std::string& name);

}  // namespace frg
