#pragma once

#include <string>
#include <vector>

#include "common/messages.h"

namespace frg {

// The system's summary in words.
std::vector<std::string> SummaryLines(const pb::SystemInfo& system);

}  // namespace frg
