// The lattice as its hoppings see it, whatever lattice vectors and positions its file gives.
//
// The links are the strongest hoppings, and weaker ones as far as they connect what was still
// apart. Each node sits at the mean position of those that it is linked to, and the lattice is
// stretched until the sum of r r^T over the links is isotropic. That is the standard realisation of
// a periodic graph: every symmetry of the links is then a rigid motion. For the usual lattices it
// is the usual drawing. A node is a set of orbitals that the hoppings put at one point.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "server/system/model.h"

namespace frg {

struct Skeleton {
  // Orbitals that are not `active` are left where they are, and have no links.
  Skeleton(const Model& model, std::vector<bool> active);

  // In units of the shortest translation along the links.
  double Length(const Bond& bond) const { return lattice.Length(bond) / unit; }

  std::vector<bool> active;
  Lattice lattice;  // with the model's orbitals and cells
  std::vector<Bond> links;
  // The length that holds the links, and all hoppings of at least half the strongest.
  double main_length = 0;
  int rank = 0;  // the number of directions in which the links lead
  Eigen::Matrix3d across = Eigen::Matrix3d::Identity();  // projects on the others, Cartesian
  // The smallest cell of the nodes, as columns in units of the lattice vectors. Hoppings and
  // interactions may need a larger one.
  Eigen::Matrix3d cell;
  double unit;
};

// The shortest basis of the lattice with these further translations, in units of its vectors.
Eigen::Matrix3d ShortestBasis(const Lattice& lattice, std::vector<Eigen::Vector3d> translations);

}  // namespace frg
