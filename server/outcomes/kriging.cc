#include "server/outcomes/kriging.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "common/numbers.h"

namespace frg {
namespace {

// `distance` is in units of the furthest neighbour's.
double Covariance(Kriging::Field field, double distance) {
  if (field == Kriging::Field::kRough) return std::exp(-distance / 10);
  return (1 + distance / 4) * std::exp(-distance / 4);
}

}  // namespace

std::vector<int> Nearest(const Eigen::VectorXd& distances, Eigen::Index inputs) {
  const size_t count = std::min<size_t>(7 * inputs + 2, 40);
  std::vector<int> nearest;
  const auto is_nearer = [&](int a, int b) { return distances[a] < distances[b]; };
  double bound = INFINITY;
  for (int i = 0; i < distances.size(); ++i) {
    if (distances[i] >= bound) continue;
    if (nearest.size() == count) nearest.pop_back();
    nearest.insert(std::upper_bound(nearest.begin(), nearest.end(), i, is_nearer), i);
    if (nearest.size() == count) bound = distances[nearest.back()];
  }
  return nearest;
}

double DeviationsInReach(const std::vector<double>& errors) {
  constexpr double kFewest = 3;
  if (errors.empty()) return kFewest;
  // Few flows cannot show the worst case in a hundred.
  const double for_few = 1 + 8 / static_cast<double>(errors.size());
  return std::max(kFewest * for_few, Quantile(errors, 0.99));
}

Kriging::Kriging(const Eigen::MatrixXd& offsets, Field field) {
  constexpr double kJitter = 1e-9;  // for neighbours that nearly coincide
  const Eigen::Index count = offsets.cols();
  const Eigen::MatrixXd scaled = offsets / (offsets.colwise().norm().maxCoeff() + 1e-12);
  const Eigen::VectorXd distances = scaled.colwise().norm();
  Eigen::MatrixXd between(count, count);
  Eigen::VectorXd to_point(count);
  for (Eigen::Index j = 0; j < count; ++j) {
    to_point[j] = Covariance(field, distances[j]);
    between(j, j) = 1 + kJitter;
    for (Eigen::Index i = j + 1; i < count; ++i) {
      between(i, j) = between(j, i) = Covariance(field, (scaled.col(i) - scaled.col(j)).norm());
    }
  }
  // A steady slope must not count as roughness, so a smooth field also has a large linear part.
  constexpr double kSlopeVariance = 4;
  if (field == Field::kSmooth) between += kSlopeVariance * scaled.transpose().lazyProduct(scaled);
  const Eigen::MatrixXd inverse = between.llt().solve(Eigen::MatrixXd::Identity(count, count));

  // What the weights of a field without a constant lack of 1 goes to the constant's estimate.
  const Eigen::VectorXd for_constant = inverse.rowwise().sum();
  const double precision = for_constant.sum();
  weights_ = inverse.lazyProduct(to_point);
  const double lack = 1 - weights_.sum();
  variance_ = std::max(0.0, 1 - weights_.dot(to_point) + lack * lack / precision);
  weights_ += lack / precision * for_constant;

  // Dubrule 1983: with Q as below, leaving out neighbour i gives the error (Q y)_i / Q_ii, whose
  // variance is 1 / Q_ii.
  const Eigen::MatrixXd q = inverse - for_constant * for_constant.transpose() / precision;
  left_out_ = q.diagonal().cwiseMax(kJitter).cwiseSqrt().cwiseInverse().asDiagonal() * q;
  constexpr double kEvenShare = 0.1;
  emphasis_ = (distances.array() + 0.25).square().square().inverse();
  emphasis_ = (1 - kEvenShare) / emphasis_.sum() * emphasis_.array() +
              kEvenShare / static_cast<double>(count);
}

Kriging::Estimate Kriging::operator()(const Eigen::VectorXd& values) const {
  const Eigen::VectorXd errors = left_out_.lazyProduct(values);
  return {weights_.dot(values), std::sqrt(variance_ * emphasis_.dot(errors.cwiseAbs2()))};
}

}  // namespace frg
