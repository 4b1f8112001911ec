// How the daemon tells clients where it is and how to get in.
#pragma once

#include <filesystem>

#include "absl/status/statusor.h"
#include "common/messages.h"
#include "frg/v1/connection.pb.h"

namespace frg {

// $FRG_HOME, or frg under the XDG data folder.
std::filesystem::path DefaultHome();

inline std::filesystem::path ConnectionFile(const std::filesystem::path& home) {
  return home / "connection.json";
}

absl::StatusOr<pb::Connection> ReadConnection(const std::filesystem::path& file);

// host:port, with brackets around an IPv6 address.
std::string HostAndPort(const std::string& host, int port);

}  // namespace frg
