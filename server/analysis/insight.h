#pragma once

#include "server/surrogate/surrogate.h"

namespace frg {

// The paper's look into the latent space: its Figs. 3 and 4a.
absl::StatusOr<pb::Analysis> Analyse(const Surrogate& surrogate, const pb::AnalyseRequest& request);

}  // namespace frg
