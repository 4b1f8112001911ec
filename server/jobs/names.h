#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"

namespace frg {

// The flow that `id` stands for, if it is a whole number.
std::optional<int64_t> FlowNumber(const std::string& id);

// For the names of sweeps and models, which must not read as a flow or as a model's version.
absl::Status CheckName(const std::string& name);

}  // namespace frg
