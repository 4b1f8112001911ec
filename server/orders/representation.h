// The irreducible representation that holds most of a wave, among those of the operations that keep
// its wave vector. Representation i has the weight
//
//   w_i = d_i / |G| sum over g of chi_i(g) <psi|g|psi>,
//
// which changes little under a small perturbation, even one that splits a doublet.
#pragma once

#include <string>
#include <vector>

#include "server/orders/wave.h"
#include "server/system/point_group.h"

namespace frg::orders {

struct Representation {
  // Operations act about the point of highest symmetry, and about an atom where there is a choice.
  Representation(const Lattice& lattice, const std::vector<Operation>& symmetry, const Wave& wave);

  bool IsTrivial() const;
  bool HasHarmonic(int l) const { return frg::HasHarmonic(group, characters, dimension, l); }
  int partners() const { return static_cast<int>(std::lround(characters[0])); }

  int dimension;  // of space
  PointGroup group;
  std::vector<double> characters;  // a pair of complex conjugate representations counts as one
  double weight = 0;
  std::string name;  // such as "B1"
};

}  // namespace frg::orders
