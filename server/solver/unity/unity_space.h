// The truncated-unity solver's frames (layout.h) as a StateSpace. docs/formats.md lists its arrays.
#pragma once

#include "absl/status/statusor.h"
#include "common/messages.h"
#include "server/solver/state_space.h"
#include "server/system/system.h"

namespace frg {

// `complete` is what Problem::Parameters() gave. It finds the symmetry, and computes no loops.
absl::StatusOr<StateSpacePtr> UnitySpaceOf(const pb::Parameters& complete,
                                           const System::Pointer& system,
                                           const Provenance& provenance);

}  // namespace frg
