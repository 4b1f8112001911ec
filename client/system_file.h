#pragma once

#include <string>
#include <vector>

#include "client/daemon.h"

namespace frg {

// Otherwise it is a built-in system's name.
inline bool NamesAFile(const std::string& argument) {
  return argument.find_first_of("./") != std::string::npos;
}

pb::SystemInfo DefineSystem(Daemon& daemon, const std::string& argument);

// Rows of components, or a Wannier90 _band.kpt. Errors name the line.
absl::StatusOr<std::vector<pb::Vector>> ParseKPoints(std::istream& in);

}  // namespace frg
