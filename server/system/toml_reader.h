#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "frg/v1/system.pb.h"
#include "server/system/origins.h"

namespace frg {

// A system as it was written, and not yet checked beyond its keys and their types.
struct SystemSource {
  v1::System system;
  Origins origins;
  std::vector<std::string> notes;      // for the user, on what reading it has changed
  std::optional<double> fermi_energy;  // as its Wannier90 files state it
};

// Whether the text is one that ReadToml may parse, by its size and its encoding.
absl::Status CheckSystemText(const std::string& file, std::string_view text);

// `file` is the name for messages. Orbitals keep the order of the text.
absl::StatusOr<SystemSource> ReadToml(const std::string& file, std::string_view text);

}  // namespace frg
