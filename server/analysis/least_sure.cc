#include "server/analysis/least_sure.h"

#include "common/status.h"

namespace frg {

std::vector<Location> LeastSure(const Surrogate& surrogate, const std::vector<Example>& known,
                                int count, std::mt19937& random) {
  const pb::Model& model = surrogate.model();
  const std::vector<Location> candidates = OrThrow(RandomLocations(model, 20 * count, random));
  std::vector<Point> points;
  points.reserve(candidates.size());
  for (const Location& candidate : candidates) points.push_back(candidate.point);
  const std::vector<Surrogate::Summary> summaries = surrogate.Summarise(points);

  Eigen::ArrayXd widths(model.inputs_size());
  for (int i = 0; i < widths.size(); ++i) {
    widths[i] = model.inputs(i).high() - model.inputs(i).low();
  }
  Eigen::ArrayXd gaps = Eigen::ArrayXd::Constant(std::ssize(points), INFINITY);
  const auto occupy = [&](const Point& taken) {
    for (Eigen::Index i = 0; i < gaps.size(); ++i) {
      gaps[i] =
          std::min(gaps[i], ((points[i].inputs - taken.inputs).array() / widths).matrix().norm());
    }
  };
  for (const Example& example : known) occupy(example.point);
  Eigen::ArrayXd errors(gaps.size());
  for (Eigen::Index i = 0; i < errors.size(); ++i) errors[i] = summaries[i].estimated_error;
  std::vector<Location> picks;
  for (Eigen::Index best = 0; std::ssize(picks) < count; occupy(points[best])) {
    (errors * gaps).maxCoeff(&best);
    picks.push_back(candidates[best]);
  }
  return picks;
}

}  // namespace frg
