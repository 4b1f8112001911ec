#include "server/outcomes/observable_map.h"

#include <cmath>
#include <limits>

namespace frg {

ObservableMap::ObservableMap(const Eigen::MatrixXd& flows)
    : positions_(flows.topRows(flows.rows() - 1)), values_(flows.row(flows.rows() - 1)) {
  std::vector<double> errors;
  for (Eigen::Index i = 0; i < values_.size(); ++i) {
    const auto [value, deviation] = Estimate(positions_.col(i), /*unseen=*/true);
    if (std::isnormal(deviation)) errors.push_back(std::abs(value - values_[i]) / deviation);
  }
  deviations_ = DeviationsInReach(errors);
}

ObservableMap::Forecast ObservableMap::At(const Eigen::VectorXd& position, bool unseen) const {
  const auto [value, deviation] = Estimate(position, unseen);
  return {value, deviations_ * deviation};
}

Kriging::Estimate ObservableMap::Estimate(const Eigen::VectorXd& position, bool unseen) const {
  Eigen::VectorXd distances = (positions_.colwise() - position).colwise().norm();
  if (unseen) distances = (distances.array() < kSamePosition).select(INFINITY, distances);
  const std::vector<int> nearest = Nearest(distances, position.size());
  if (std::ssize(nearest) < position.size() + 2) return {values_.mean(), INFINITY};
  const Kriging smooth(positions_(Eigen::indexing::all, nearest).colwise() - position,
                       Kriging::Field::kSmooth);
  const auto [value, deviation] = smooth(values_(nearest));
  // A model stores its values as float32.
  return {value, std::hypot(deviation, std::numeric_limits<float>::epsilon() * value)};
}

}  // namespace frg
