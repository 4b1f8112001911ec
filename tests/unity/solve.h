#pragma once

#include "server/solver/unity/flow.h"
#include "tests/support/helpers.h"
#include "tests/system/systems.h"

namespace frg::unity {

inline Parameters At(const System::Pointer& system, const ParameterValues& values, double mu,
                     int mesh, double range) {
  Parameters parameters = OrThrow(Parameters::Defaults(system, values, mu));
  parameters.mesh = Mesh::Even(system->dimension(), mesh);
  parameters.range = range;
  parameters.hop_range.reset();
  return parameters;
}

inline Parameters At(const std::string& name, const ParameterValues& values, double mu, int mesh,
                     double range) {
  return At(OrThrow(BuiltInSystem(name)), values, mu, mesh, range);
}

inline FlowResult Solve(const Parameters& parameters, const FlowOptions& options = {}) {
  return OrThrow(SolveFlow(parameters, Tables(), options));
}

}  // namespace frg::unity
