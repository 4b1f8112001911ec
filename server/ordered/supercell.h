// The smallest cell in which some waves are periodic.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "server/orders/wave.h"

namespace frg::ordered {

class Supercell {
 public:
  // Each q must be a fraction.
  explicit Supercell(const std::vector<Eigen::Vector3d>& wave_vectors);

  // In cells of the system.
  int size() const { return box_.size(); }
  // As columns, in the system's lattice vectors.
  const Eigen::Matrix3i& vectors() const { return vectors_; }

  // Where its cell of that number lies.
  Cell Place(int number) const { return box_.Point(number); }

  // Passes on the entries of a wave's first part between the orbitals of whole supercells, which
  // are numbered by their own cell first.
  void Unfold(const orders::Wave& wave, absl::FunctionRef<void(const Bond&, Complex)> take) const;

 private:
  Eigen::Matrix3i vectors_ = Eigen::Matrix3i::Zero();  // upper triangular
  Mesh box_;                                           // its diagonal, which spans one supercell
};

}  // namespace frg::ordered
