// Parameter values as people type them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/messages.h"

namespace frg {

// Without surrounding blanks, and with typographic minus signs and primes as plain ones.
std::string Plain(const std::string& text);

std::optional<double> ParseNumber(const std::string& text);

// Each text is "NAME=NUMBER", as given to `option`.
absl::StatusOr<google::protobuf::Map<std::string, double>> ParseAssignments(
    const std::string& option, const std::vector<std::string>& texts);

// Sets one parameter from text.
absl::Status ParseParameter(const std::string& name, const std::string& text,
                            pb::Parameters& parameters);

// Adds to the grid: a value; a list "a,b,c"; a range "first:last:count"; or a side "first:last" of
// the box to sample.
absl::Status ParseAxis(const std::string& name, const std::string& text, pb::Grid& grid);

}  // namespace frg
