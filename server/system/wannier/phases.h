// Each Wannier function comes with a phase of its own. Bands ignore it, but pair hopping assumes
// real orbitals, and Hund's coupling one frame for the spins of an atom.
//
// Without spin, h(a,b)^2 is positive between real functions. With spin, the determinant of the
// 2 x 2 block is positive between Kramers pairs. Either fixes an orbital's phase up to a sign, and
// the one nearest to the file's is taken. If that leaves the hoppings far from real, as a magnetic
// field would, they stay as they are.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "server/system/model.h"

namespace frg {

// By function, the factor that makes it real. Spinors must be interleaved.
Eigen::VectorXcd RealPhases(const ByCell& hoppings, int spins, bool always = false);

struct SpinFrames {
  Eigen::VectorXcd phases;
  // False if an atom has orbitals that only spin-orbit coupling joins, which tells nothing.
  bool are_known = true;
};

// Turns each orbital's spin about z until the hoppings between atoms depend least on it, where that
// takes no more than `most` radians. The phases must be real ones already.
SpinFrames AlignSpins(const ByCell& hoppings, const std::vector<int>& atom_of, double most);

// With each function times its phase.
ByCell Rephased(ByCell hoppings, const Eigen::VectorXcd& phases);

// The largest angle among them.
double LargestAngle(const Eigen::VectorXcd& phases);

}  // namespace frg
