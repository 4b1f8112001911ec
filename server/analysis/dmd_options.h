#pragma once

#include "common/messages.h"
#include "server/dmd/decomposition.h"

namespace frg {

// Checks a request. `named` holds its flows, and its method and reconstruction or their defaults.
absl::StatusOr<DmdOptions> ReadDmdOptions(const pb::DecomposeRequest& request,
                                          const pb::Dmd& named);

}  // namespace frg
