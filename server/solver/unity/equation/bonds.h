// The bonds that a flow keeps, and how symmetry moves them.
//
// A vector psi over bonds at a wave vector q stands for the amplitude psi_b exp(2 pi i q.R) on the
// bond b whose first site is in cell R.
#pragma once

#include <Eigen/Core>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "server/solver/unity/equation/channels.h"
#include "server/system/symmetry.h"

namespace frg::unity {

// The entry of a pattern between the row's bond in cell 0 and the column's in `cell`.
struct Entry {
  int row, column;
  Cell cell;
};

// The most cells that one of them spans, by direction.
Cell Extent(const std::vector<Bond>& bonds);

class BondSet {
 public:
  static constexpr int kAbsent = -1;

  BondSet(std::vector<Bond> bonds, int orbitals);

  int size() const { return static_cast<int>(bonds_.size()); }
  const Bond& operator[](int index) const { return bonds_[index]; }
  const std::vector<Bond>& all() const { return bonds_; }
  int Find(const Bond& bond) const;

  // The sites at the four legs of V.
  std::array<Site, 4> Sites(int pattern, const Entry& entry) const;
  std::optional<Entry> Fit(int pattern, const std::array<Site, 4>& sites) const;

 private:
  std::vector<Bond> bonds_;
  int orbitals_;
  Cell extent_;
  Mesh box_;
  std::vector<int> indices_;  // by orbitals and point of the box
};

struct Component {
  int index;
  Complex weight;
};
using SparseVector = absl::InlinedVector<Component, 4>;

// An operation as it acts on bonds: by U x U on pairs of particles, and else by U x conj(U).
struct BondOperation {
  // Nothing if it takes a bond out of the set.
  static std::optional<BondOperation> Of(const Operation& operation, const BondSet& bonds);

  // The images of the columns of `vectors`. `q` is the wave vector that they arrive at.
  Eigen::MatrixXcd Apply(Pair pair, const Eigen::Vector3d& q,
                         const Eigen::MatrixXcd& vectors) const;
  // The same for a Hermitian matrix.
  Eigen::MatrixXcd Transform(Pair pair, const Eigen::Vector3d& q,
                             const Eigen::MatrixXcd& matrix) const;

  Operation operation;
  Eigen::Matrix3i on_wave_vectors;
  std::vector<Cell> shifts;                         // of each bond's first site
  std::array<std::vector<SparseVector>, 2> images;  // by Pair and bond
};

}  // namespace frg::unity
