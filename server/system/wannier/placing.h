// Wannier90 leaves each function in whichever cell it has drifted to. That changes no band, but
// interactions, symmetry and the cut to a plane all need the functions of an atom, and the atoms
// of a slab, to be together.
#pragma once

#include <Eigen/Core>
#include <optional>
#include <vector>

#include "server/system/wannier/functions.h"

namespace frg {

// The directions that a system keeps of a file's three.
struct Plane {
  // The coordinates of the nearest point in the plane. With a `cell`, `x` is Cartesian.
  Eigen::Vector3d Coordinates(const Eigen::Vector3d& x,
                              const Eigen::Matrix3d& cell = Eigen::Matrix3d::Identity()) const;
  // A cell of the system as one of the file.
  Cell InFile(Cell cell) const;
  // The other way round, if it lies in the plane.
  std::optional<Cell> InPlane(Cell cell) const;

  // The matrices of the cells in the plane, made exactly Hermitian.
  ByCell Cut(const ByCell& matrices) const;
  // The largest of the other entries, and its cell.
  std::pair<double, Cell> LargestLeaving(const ByCell& matrices) const;

  int dimension;
  Eigen::Matrix3d vectors;  // as columns in units of the file's, and zero beyond the dimension
};

// Functions belong to one atom if their centres are close, up to a lattice vector, or if both are
// close to one of `atoms`. This moves them into one cell, and returns each function's atom as the
// index of its first function.
std::vector<int> GatherAtoms(WannierFunctions& functions,
                             const std::vector<Eigen::Vector3d>& atoms);

// By function: the place of its atom among `atoms`, or else the mean of that atom's centres.
std::vector<Eigen::Vector3d> PlacesOfAtoms(const WannierFunctions& functions,
                                           const std::vector<int>& atom_of,
                                           const std::vector<Eigen::Vector3d>& atoms);

// Moves whole atoms across the plane so that their strongest hoppings lie within it, if that leaves
// much less outside. Returns whether it did.
bool GatherSlab(WannierFunctions& functions, const std::vector<int>& atom_of, const Plane& plane);

// The moves after which each function's hoppings are shortest, if it stays at its position.
std::vector<Cell> ShiftsToShortenHoppings(const ByCell& hoppings,
                                          std::vector<Eigen::Vector3d> positions);

// Centres scatter about the atoms. This makes exact what symmetry the positions nearly have.
void RegularisePositions(Lattice& lattice);

}  // namespace frg
