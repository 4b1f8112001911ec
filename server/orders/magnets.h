// The pattern that a density wave draws on the atoms. It needs no symmetry of the hoppings, since
// an atom's total density depends on no gauge.
#pragma once

#include <vector>

#include "server/orders/vocabulary.h"
#include "server/orders/wave.h"
#include "server/system/model.h"
#include "server/system/skeleton.h"

namespace frg::orders {

// By orbital, the first orbital of its atom. An atom is a set of orbitals at one node that interact
// with each other, and that no strong hopping joins. So the legs of a ladder are two.
std::vector<int> AtomsOf(const Model& model);

// The weight between orbitals at one position that no hopping joins. No current can flow there.
double WeightWithoutHopping(const Model& model, const Wave& wave);

// The entries within atoms.
Wave WithinAtoms(const Wave& wave, const std::vector<int>& atoms);

// Each atom's total density, on its first orbital.
Wave AtomTotals(const Wave& wave, const std::vector<int>& atoms);

struct Placing {
  Place place = Place::kElsewhere;
  Eigen::Vector3d q;  // of that place
  bool is_commensurate = false;
};

// Only the directions in which the skeleton's links lead count.
Placing PlaceOf(const Lattice& lattice, const Skeleton& skeleton, const Eigen::Vector3d& q);

// To the skeleton's `cell`, for atoms' totals. Where a node has several atoms, as in a bilayer, the
// hoppings tell which are images of each other.
Folding FoldingOfAtoms(const Model& model, const std::vector<int>& atoms,
                       const Eigen::Matrix3d& cell);

// Of atoms' totals with a wave vector near 0.
Pattern PatternOf(const Wave& totals, const Lattice& lattice);

// Whether a spin order at q = 0 splits the bands of opposite spins, and yet leaves their densities
// of states equal. That makes an altermagnet. `energy` is the width of the bands.
bool Alternates(const Model& model, double energy, const Wave& within_atoms);

}  // namespace frg::orders
