#include "server/solver/parquet/algebra/anderson.h"

#include <algorithm>

#include "server/solver/parquet/algebra/spectrum.h"

namespace frg::parquet {
namespace {

// Short runs in single precision, which add up in double.
double Overlap(const Eigen::VectorXf& a, const Eigen::VectorXf& b) {
  constexpr Eigen::Index kRun = 256;
  double sum = 0;
  for (Eigen::Index i = 0; i < a.size(); i += kRun) {
    const Eigen::Index count = std::min(kRun, a.size() - i);
    sum += a.segment(i, count).dot(b.segment(i, count));
  }
  return sum;
}

}  // namespace

Eigen::VectorXf Anderson::Next(const Eigen::VectorXf& x, const Eigen::VectorXf& residual) {
  Eigen::VectorXf next = x + damping_ * residual;
  const float length = last_step_.size() == 0 ? 0 : (residual - last_residual_).norm();
  if (length > 0) {
    if (steps_.size() == kMemory) {
      steps_.pop_front();
      changes_.pop_front();
    }
    steps_.emplace_back((next - last_step_) / length);
    changes_.emplace_back((residual - last_residual_) / length);
    const Eigen::Index kept = std::ssize(steps_) - 1;
    Eigen::MatrixXd overlaps(kept + 1, kept + 1);
    overlaps.topLeftCorner(kept, kept) = overlaps_.bottomRightCorner(kept, kept);
    for (int i = 0; i <= kept; ++i) {
      overlaps(i, kept) = overlaps(kept, i) = Overlap(changes_[i], changes_.back());
    }
    // A long step says little about the slope here, since the map is not linear.
    overlaps(kept, kept) += 0.1 * length * length / std::max(x.squaredNorm(), length * length);
    overlaps_ = overlaps;
  }
  last_step_ = next;
  last_residual_ = residual;
  if (steps_.empty()) return next;

  // Directions that rounding alone tells apart are damped.
  constexpr double kRidge = 1e-7;
  const Spectrum spectrum(overlaps_.cast<std::complex<double>>());
  const Eigen::MatrixXd inverse =
      spectrum.With((spectrum.values.array().abs() + kRidge).inverse()).real();
  Eigen::VectorXd shares(std::ssize(steps_));
  for (int i = 0; i < shares.size(); ++i) shares[i] = Overlap(changes_[i], residual);
  for (int i = 0; i < shares.size(); ++i) {
    next -= static_cast<float>(inverse.col(i).dot(shares)) * steps_[i];
  }
  return next;
}

}  // namespace frg::parquet
