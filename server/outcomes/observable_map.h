// An observable at a point, interpolated between the nearest known flows, and how sure it is.
#pragma once

#include <Eigen/Core>
#include <optional>

#include "server/outcomes/kriging.h"

namespace frg {

// Immutable and thread-safe.
class ObservableMap {
 public:
  // `flows` has a column for each: its position in the box scaled to [0, 1], its value, and 1 if it
  // has that observable at all.
  explicit ObservableMap(const Eigen::MatrixXd& flows);

  struct Forecast {
    double value;
    double reach;  // the value is this near in 99 of 100 cases; infinite if that is unknown
  };
  // Nothing where the flows around lack the observable. If `unseen`, a flow at that very position
  // is ignored.
  std::optional<Forecast> At(const Eigen::VectorXd& position, bool unseen) const;

 private:
  std::optional<Kriging::Estimate> Estimate(const Eigen::VectorXd& position, bool unseen) const;

  Eigen::MatrixXd positions_;
  Eigen::VectorXd values_, presence_;
  double deviations_ = 0;  // in a reach
};

}  // namespace frg
