#include "server/jobs/names.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "common/status.h"

namespace frg {

std::optional<int64_t> FlowNumber(const std::string& id) {
  int64_t number = 0;
  if (!std::all_of(id.begin(), id.end(), absl::ascii_isdigit) || !absl::SimpleAtoi(id, &number)) {
    return std::nullopt;
  }
  return number;
}

absl::Status CheckName(const std::string& name) {
  if (name.empty() || name.size() > 200) {
    return Invalid("name has ", name.size(), " bytes, but must have from 1 to 200");
  }
  if (std::any_of(name.begin(), name.end(), absl::ascii_iscntrl)) {
    return Invalid("name must not hold control characters");
  }
  if (FlowNumber(name.substr(name.rfind('@') + 1))) {
    return Invalid("name is '", name, "', but must not be a whole number or end in @ and digits: ",
                   "those stand for flows and for versions of models");
  }
  if (name.starts_with(kOwnPrefix)) {
    return Invalid("name starts with '", kOwnPrefix, "', which marks the daemon's own sweeps");
  }
  return absl::OkStatus();
}

}  // namespace frg
