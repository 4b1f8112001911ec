#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace frg {

// Runs a program from PATH, with no shell, and gives its standard output. The error is NotFound if
// there is no such program, and holds its standard error if it fails. `stop` kills it.
absl::StatusOr<std::string> RunCommand(const std::vector<std::string>& command,
                                       const std::stop_token& stop = {},
                                       const std::string& input = "");

}  // namespace frg
