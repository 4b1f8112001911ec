#include "server/ordered/line.h"

#include <map>
#include <numbers>

#include "common/numbers.h"

namespace frg::ordered {

double LargestChange(const MeanField& field, double amplitude, const Eigen::Vector3d& step) {
  return (field.velocities() + 2 * std::numbers::pi * amplitude * field.series().reach.vector())
      .dot(step.cwiseAbs());
}

std::vector<Eigen::Vector3d> Line::At(const std::vector<double>& shares) const {
  std::vector<Eigen::Vector3d> points;
  points.reserve(shares.size());
  for (const double share : shares) points.emplace_back(start + share * step);
  return points;
}

std::vector<double> StepsAlong(const Line& line, const Hamiltonian& hamiltonian, double change,
                               absl::FunctionRef<double(const Eigen::VectorXd&)> room) {
  constexpr int kFirstSteps = 15;
  std::map<double, double> rooms;  // by share
  std::vector<double> added = EvenTimes(0, 1, kFirstSteps + 1);
  while (!added.empty()) {
    const Eigen::MatrixXd levels = hamiltonian.Levels(line.At(added));
    for (int i = 0; i < levels.cols(); ++i) rooms[added[i]] = room(levels.col(i));
    added.clear();
    for (auto left = rooms.begin(), right = std::next(left); right != rooms.end(); left = right++) {
      if (change * (right->first - left->first) > std::min(left->second, right->second))
        added.push_back((left->first + right->first) / 2);
    }
  }
  for (const auto& [share, own] : rooms) added.push_back(share);
  return added;
}

}  // namespace frg::ordered
