// Drops small hoppings. Symmetry mixes the hoppings between two atoms, but keeps the sum of their
// squares. So all those between two atoms go together, if that norm is below the cutoff.
#pragma once

#include <optional>

#include "server/system/model.h"

namespace frg {

// The largest such norm, which does not depend on how each atom's functions are mixed.
double StrongestBond(const Model& model);

// `hoppings` without the pairs of atoms that are below the cutoff in the `symmetric` model.
ByCell AboveCutoff(ByCell hoppings, const Model& symmetric, double cutoff);

// The most that a band moves by that, on a coarse mesh. With a `level`, among the states that are
// within a twentieth of all bands' width of it.
double BandShift(const Model& symmetric, double cutoff, std::optional<double> level = {});

// One that moves no band by more than the rounding of a _hr.dat does.
double HarmlessCutoff(const Model& symmetric);

}  // namespace frg
