// Runs gnuplot as a child process, without a shell.
#pragma once

#include <string>

namespace frg::plot {

// Returns what the script writes to standard output. Throws if gnuplot is missing or fails.
std::string RunGnuplot(const std::string& script);

}  // namespace frg::plot
