// Finds the symmetry of a model, hoppings and interactions alike.
//
// An operation moves the point x to M x + t, and mixes the orbitals of each atom (all those at one
// position) by a unitary U. Geometry gives the candidates for M and t. Most often U leaves each
// orbital in place. Otherwise U H(k) = H(k') U at a few generic k is a linear equation for U. Where
// it leaves a choice, as between orbitals that no hopping connects, the interaction decides: U must
// keep its matrix elements between generic waves. Gauss-Newton steps look for such a U, and so does
// a search among permutations with phases. An operation that is missed costs time, never accuracy.
//
// All searches call PollStop().
#pragma once

#include <Eigen/Core>
#include <optional>
#include <string>
#include <vector>

#include "server/system/model.h"

namespace frg {

// Takes orbital a in cell R to the sum over a' of unitary(a', a) times orbital a' in cell
// rotation R + shifts[a]. An antiunitary one takes the complex conjugate first.
struct Operation {
  // The matrix that takes a wave vector to its image.
  Eigen::Matrix3i OnWaveVectors() const;

  Eigen::Matrix3i rotation;     // M, in units of the lattice vectors
  Eigen::Vector3d translation;  // t
  bool antiunitary;
  Eigen::MatrixXcd unitary;
  std::vector<Cell> shifts;
};

inline constexpr double kExactTolerance = 1e-6;

Operation IdentityOperation(const Lattice& lattice);

// One operation for each rotation, with and without conjugation, that is a symmetry. The identity
// comes first. Among several U, those that leave orbitals in place are preferred, and the first
// entry of U's first column that is not zero is positive. The result is deterministic. A relative
// change of `tolerance` counts as none.
std::vector<Operation> FindSymmetry(const Model& model, double tolerance = kExactTolerance);

// The point group of the unitary ones, such as "C4v".
std::string GroupName(const Lattice& lattice, const std::vector<Operation>& operations);
inline std::string SymmetryName(const Model& model) {
  return GroupName(model.lattice, FindSymmetry(model));
}

// The integer matrices that keep all lengths. The identity and the inversion come first.
std::vector<Eigen::Matrix3i> LatticeRotations(const Lattice& lattice);

// The most memory that such a search takes at the default tolerance.
size_t SymmetrySearchBytes(const Model& model);

// A symmetry that moves the lattice by a part of its cell, if there is one.
std::optional<Operation> FindTranslation(const Model& model, double tolerance);

// An antiunitary symmetry that leaves every atom in place, if there is one.
std::optional<Operation> FindTimeReversal(const Model& model, double tolerance);

}  // namespace frg
