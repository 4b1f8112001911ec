// Interpolation from a few neighbours, as the mean of a random field with an unknown constant part
// (ordinary kriging). The field's range follows the neighbours' distance, so the same code serves
// where flows are dense and where they are sparse.
#pragma once

#include <Eigen/Core>
#include <vector>

namespace frg {

// Above the rounding of positions to float32.
inline constexpr double kSamePosition = 3e-7;

// The flows with the least finite distance, the nearest first: enough to surround a point.
std::vector<int> Nearest(const Eigen::VectorXd& distances, Eigen::Index inputs);

// The standard errors that hold the truth in 99 of 100 cases. `errors` are those, in standard
// errors, of flows that were each predicted from the others.
double DeviationsInReach(const std::vector<double>& errors);

class Kriging {
 public:
  enum class Field {
    kRough,  // covariance exp(-r), which interpolates about linearly and does not overshoot a step
    kSmooth  // covariance (1 + r) exp(-r), which interpolates like a cubic spline
  };

  // `offsets` has a column for each neighbour: its position less that of the point asked for.
  Kriging(const Eigen::MatrixXd& offsets, Field field);

  // The interpolated value is these times the neighbours' values. They add up to 1.
  const Eigen::VectorXd& weights() const { return weights_; }

  struct Estimate {
    double value;
    double deviation;  // its standard error
  };
  // The error's size comes from how well each neighbour follows from the others. The nearest count
  // most, since a field may be steep on one side and flat on the other.
  Estimate operator()(const Eigen::VectorXd& values) const;

 private:
  Eigen::VectorXd weights_;
  double variance_;  // of the interpolated value, for a field of variance 1
  // Row i takes the values to the error at neighbour i if that is left out, in standard errors.
  Eigen::MatrixXd left_out_;
  Eigen::VectorXd emphasis_;  // on each neighbour's error; these add up to 1
};

}  // namespace frg
