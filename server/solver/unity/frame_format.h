// How each version of the solver wrote its frames. Nothing else here knows of earlier versions.
#pragma once

#include "server/solver/state_space.h"
#include "server/solver/unity/results/orders.h"
#include "server/solver/unity/tables.h"
#include "server/solver/unity/truncation.h"

namespace frg::unity {

struct FrameFormat {
  Parameters parameters;
  Layout layout;
  double start_scale;
  bool has_spin_axes = true;        // with spin-orbit coupling, chi is a tensor
  bool path_may_leave_zone = true;  // for a peak of chi beyond the first one
};

// Version 1 looked for no symmetry if more than 400 ordered pairs of orbitals shared an atom, and
// could miss all of it among many equal orbitals. `group` is what it found.
inline Layout LayoutOfVersion1(const Parameters& parameters, const std::string& group) {
  const auto model = parameters.model();
  if (OrThrow(model->lattice.BondsWithin(kLengthTolerance)).size() <= 400) {
    Layout layout(*model, FindSymmetry(*model), parameters.mesh, BondsOf(parameters));
    if (group != "C1" || PointGroupName(layout) == group) return layout;
  }
  return {*model, {FindSymmetry(*model)[0]}, parameters.mesh, BondsOf(parameters)};
}

// Throws StatusError.
inline FrameFormat FormatOf(Parameters parameters, const Provenance& provenance) {
  parameters.trims_bonds = parameters.uses_translation = provenance.solver_version >= 3;
  OrThrow(parameters.CheckResolution());
  if (provenance.solver_version != 1)
    return {parameters, OrThrow(LayoutOf(parameters)), parameters.start_scale()};
  return {.parameters = parameters,
          .layout = LayoutOfVersion1(parameters, provenance.symmetry),
          .start_scale = parameters.system->bandwidth(),
          .has_spin_axes = false,
          .path_may_leave_zone = false};
}

}  // namespace frg::unity
