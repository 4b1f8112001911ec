#pragma once

#include <sys/types.h>

#include <array>
#include <chrono>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace frg {

struct CommandOptions {
  // Kills the program and its children.
  std::stop_token stop;
  std::string input;
  std::optional<std::chrono::duration<double>> time_limit;
  // Says by a variable's name whether the program inherits it.
  bool (*inherits)(std::string_view name) = [](std::string_view) { return true; };
};

// Starts a program from PATH with `streams` as its standard input, output and error, and with no
// other descriptor and no blocked signal. It gets a session of its own, so the terminal's signals
// do not reach it, and one signal to its group ends a wrapper script and what that has started.
absl::StatusOr<pid_t> Spawn(const std::vector<std::string>& command,
                            const std::array<int, 3>& streams, char* const* environment);

// Runs a program from PATH, with no shell, and gives its standard output. The error is NotFound if
// there is no such program, Aborted with its standard error if it fails, DeadlineExceeded at the
// time limit, and Cancelled if a signal ends it.
absl::StatusOr<std::string> RunCommand(const std::vector<std::string>& command,
                                       const CommandOptions& options);

}  // namespace frg
