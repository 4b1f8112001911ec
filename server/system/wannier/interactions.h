// The interactions that depend on a system's files: those of the kind crpa, and tails between the
// layers of a slab.
#pragma once

#include <optional>

#include "server/system/wannier/orbitals.h"

namespace frg {

inline bool IsCrpa(const v1::System::Interaction& term) { return term.kind() == "crpa"; }

// Replaces them by terms that need no file. `source` must have all its hoppings, and `tolerance` is
// the one that it gave for those. Throws StatusError.
void ExpandInteractions(SystemSource& source, const WannierOrbitals& orbitals,
                        const Attachments& files, std::optional<double> tolerance);

}  // namespace frg
