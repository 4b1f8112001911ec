#pragma once

#include "absl/status/statusor.h"
#include "server/system/expression.h"
#include "server/system/toml_reader.h"

namespace frg {

// Finds every mistake that does not depend on the values of parameters. A message starts with the
// origin of the part at fault.
absl::Status CheckSystem(const SystemSource& source);

// The part of that which concerns the parameters, the lattice and the orbitals. Throws StatusError.
void CheckGeometry(const SystemSource& source);

// All parameters: those `given`, and the defaults of the others.
absl::StatusOr<ParameterValues> ResolveParameters(const SystemSource& source,
                                                  const ParameterValues& given);

}  // namespace frg
