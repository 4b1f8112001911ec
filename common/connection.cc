#include "common/connection.h"

#include <cstdlib>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/atomic_file.h"
#include "common/status.h"

namespace frg {

std::filesystem::path DefaultHome() {
  const auto variable = [](const char* name) {
    return std::filesystem::path(std::getenv(name) == nullptr ? "" : std::getenv(name));
  };
  if (auto home = variable("FRG_HOME"); !home.empty()) return home;
  if (auto data = variable("XDG_DATA_HOME"); data.is_absolute()) return data / "frg";
  return variable("HOME") / ".local/share/frg";
}

absl::StatusOr<pb::Connection> ReadConnection(const std::filesystem::path& file) {
  FRG_ASSIGN_OR_RETURN(const std::string text, ReadWholeFile(file));
  pb::Connection connection;
  const std::string json(absl::StripPrefix(text, "\xEF\xBB\xBF"));
  if (!FromJson(json, connection) || connection.host().empty() || connection.token().empty() ||
      !connection.certificate().starts_with("-----BEGIN CERTIFICATE-----")) {
    return Invalid(file.string(), " is not a connection file; copy connection.json from FRG_HOME");
  }
  return connection;
}

std::string HostAndPort(const std::string& host, int port) {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port)
                                      : absl::StrCat(host, ":", port);
}

}  // namespace frg
