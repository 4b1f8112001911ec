// Principal components of long vectors, by way of their small Gram matrix.
#pragma once

#include <Eigen/Core>

#include "server/dmd/overlaps.h"

namespace frg {

// Snapshots in the orthonormal coordinates of a subspace.
struct Coordinates {
  Eigen::MatrixXd inside;   // one column per snapshot
  Eigen::VectorXd outside;  // each snapshot's squared distance from the subspace

  double SquaredNorm() const { return inside.squaredNorm() + outside.sum(); }
};

// The span of some vectors. Its coordinates are their principal components, largest first.
class Subspace {
 public:
  // Leaves out the directions that float32 cannot resolve.
  explicit Subspace(Eigen::MatrixXf vectors);

  Eigen::Index size() const { return to_components_.cols(); }
  const Eigen::MatrixXf& vectors() const { return vectors_; }
  // The components are vectors() times this.
  const Eigen::MatrixXd& to_components() const { return to_components_; }

  // Of vectors() themselves; this costs nothing more.
  const Coordinates& own() const { return own_; }
  Coordinates Project(const Columns& snapshots) const;
  void Expand(const Eigen::MatrixXd& coordinates, const Eigen::Ref<Eigen::MatrixXf>& out) const;

 private:
  Eigen::MatrixXf vectors_;
  Eigen::MatrixXd to_components_;
  Coordinates own_;
};

// The leading principal components of more snapshots than fit in memory. It holds at most twice
// `size` vectors, and shrinks them to `size` whenever they fill up.
class StreamingComponents {
 public:
  StreamingComponents(Eigen::Index rows, Eigen::Index size) : size_(size), held_(rows, 2 * size) {}

  // In vectors, besides the snapshots being added.
  static Eigen::Index PeakVectors(Eigen::Index size) { return 3 * size; }

  // Directions below `noise` times the snapshots' norm are left out.
  void Add(const Columns& snapshots, double noise);
  Subspace Finish() &&;

 private:
  void Shrink();

  Eigen::Index size_;
  Eigen::MatrixXf held_;  // components times their singular values
  Eigen::Index count_ = 0;
};

// The eigenvectors of a Gram matrix and the roots of its eigenvalues, largest first, as far as
// they exceed `cutoff` times the root of its trace.
struct Directions {
  Directions(const Eigen::MatrixXd& gram, double cutoff);

  Eigen::MatrixXd vectors;
  Eigen::VectorXd singular_values;
};

}  // namespace frg
