#include "server/outcomes/observable_map.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace frg {

ObservableMap::ObservableMap(const Eigen::MatrixXd& flows)
    : positions_(flows.topRows(flows.rows() - 2)),
      values_(flows.row(flows.rows() - 2)),
      presence_(flows.row(flows.rows() - 1)) {
  std::vector<double> errors;
  for (Eigen::Index i = 0; i < values_.size(); ++i) {
    const std::optional<Kriging::Estimate> found = Estimate(positions_.col(i), /*unseen=*/true);
    if (presence_[i] == 0 || !found || !std::isnormal(found->deviation)) continue;
    errors.push_back(std::abs(found->value - values_[i]) / found->deviation);
  }
  deviations_ = DeviationsInReach(errors);
}

std::optional<ObservableMap::Forecast> ObservableMap::At(const Eigen::VectorXd& position,
                                                         bool unseen) const {
  const std::optional<Kriging::Estimate> found = Estimate(position, unseen);
  if (!found) return std::nullopt;
  return Forecast{found->value, deviations_ * found->deviation};
}

std::optional<Kriging::Estimate> ObservableMap::Estimate(const Eigen::VectorXd& position,
                                                         bool unseen) const {
  Eigen::VectorXd distances = (positions_.colwise() - position).colwise().norm();
  if (unseen) distances = (distances.array() < kSamePosition).select(INFINITY, distances);
  const std::vector<int> nearest = Nearest(distances, position.size());
  const auto has_it = [&](int flow) { return presence_[flow] != 0; };
  const auto first = std::ranges::find_if(nearest, has_it);
  if (first == nearest.end()) return std::nullopt;
  if (std::ssize(nearest) < position.size() + 2 || !std::ranges::all_of(nearest, has_it)) {
    return Kriging::Estimate{values_[*first], INFINITY};
  }
  const Kriging smooth(positions_(Eigen::indexing::all, nearest).colwise() - position,
                       Kriging::Field::kSmooth);
  const auto [value, deviation] = smooth(values_(nearest));
  // A model stores its values as float32.
  return Kriging::Estimate{value,
                           std::hypot(deviation, std::numeric_limits<float>::epsilon() * value)};
}

}  // namespace frg
