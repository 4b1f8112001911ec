// Anderson's mixing, for a fixed point of x -> x + r(x). With the differences dx and dr between the
// last iterates, the next is
//
//   x + damping r - sum of c (dx + damping dr),        where c minimises |r - sum of c dr|.
//
// It also converges along directions in which the plain iteration runs away.
#pragma once

#include <Eigen/Core>
#include <deque>

namespace frg::parquet {

class Anderson {
 public:
  static constexpr int kMemory = 24;

  explicit Anderson(float damping) : damping_(damping) {}

  Eigen::VectorXf Next(const Eigen::VectorXf& x, const Eigen::VectorXf& residual);

 private:
  float damping_;
  Eigen::VectorXf last_step_, last_residual_;
  // Of x + damping r, and of r. Both are divided by the length of the latter.
  std::deque<Eigen::VectorXf> steps_, changes_;
  Eigen::MatrixXd overlaps_;  // of the changes
};

}  // namespace frg::parquet
