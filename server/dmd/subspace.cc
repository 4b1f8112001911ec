#include "server/dmd/subspace.h"

#include <Eigen/Eigenvalues>

#include "common/eigensolver.h"

namespace frg {
namespace {

constexpr double kFloatResolution = 1e-7;

}  // namespace

Directions::Directions(const Eigen::MatrixXd& gram, double cutoff) {
  if (gram.size() == 0) return;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(gram);
  const Eigen::Index count =
      (Converged(solver).eigenvalues().array() > cutoff * cutoff * gram.trace()).count();
  vectors = solver.eigenvectors().rightCols(count).rowwise().reverse();
  singular_values = solver.eigenvalues().tail(count).reverse().cwiseSqrt();
}

Subspace::Subspace(Eigen::MatrixXf vectors) : vectors_(std::move(vectors)) {
  const Eigen::MatrixXd gram = Gram(vectors_);
  const Directions directions(gram, kFloatResolution);
  to_components_ = directions.vectors * directions.singular_values.cwiseInverse().asDiagonal();
  own_.inside = directions.singular_values.asDiagonal() * directions.vectors.transpose();
  own_.outside = (gram.diagonal() - own_.inside.colwise().squaredNorm().transpose()).cwiseMax(0);
}

Coordinates Subspace::Project(const Columns& snapshots) const {
  Coordinates coordinates{to_components_.transpose() * Overlaps(vectors_, snapshots)};
  coordinates.outside = (snapshots.cast<double>().colwise().squaredNorm() -
                         coordinates.inside.colwise().squaredNorm())
                            .cwiseMax(0);
  return coordinates;
}

void Subspace::Expand(const Eigen::MatrixXd& coordinates,
                      const Eigen::Ref<Eigen::MatrixXf>& out) const {
  Mix(vectors_, to_components_ * coordinates, out);
}

void StreamingComponents::Add(const Columns& snapshots, double noise) {
  const Directions directions(Gram(snapshots), noise);
  const Eigen::Index count = std::min(directions.vectors.cols(), size_);
  if (count_ + count > held_.cols()) Shrink();
  Mix(snapshots, directions.vectors.leftCols(count), held_.middleCols(count_, count));
  count_ += count;
}

void StreamingComponents::Shrink() {
  const Directions directions(Gram(held_.leftCols(count_)), kFloatResolution);
  Eigen::MatrixXf kept(held_.rows(), std::min(directions.vectors.cols(), size_));
  Mix(held_.leftCols(count_), directions.vectors.leftCols(kept.cols()), kept);
  count_ = kept.cols();
  held_.leftCols(count_) = kept;
}

Subspace StreamingComponents::Finish() && {
  Shrink();
  held_.conservativeResize(Eigen::NoChange, count_);
  return Subspace(std::move(held_));
}

}  // namespace frg
