#include "server/ordered/gap.h"

#include <algorithm>
#include <numeric>

#include "server/numerics/minimise.h"
#include "server/numerics/parallel.h"
#include "server/ordered/free_energy.h"
#include "server/system/fermi_bands.h"

namespace frg::ordered {
namespace {

double DistanceInZone(const Eigen::Vector3d& a, const Eigen::Vector3d& b) {
  return (a - b - Cell::Nearest(a - b).vector()).norm();
}

// They crowd where a level comes close to mu.
std::vector<Eigen::Vector3d> Samples(const MeanField& field, const Hamiltonian& hamiltonian,
                                     double width) {
  const auto closeness = [&](Points points) -> Eigen::VectorXd {
    return (hamiltonian.Levels(points).array().square() + width * width).rsqrt().colwise().sum();
  };
  while (true) {
    auto rule = FitRule(WholeZone(field), closeness, 0.02, AffordableValues(field) / 10);
    if (rule) return std::move(rule->points);
    width *= 4;
  }
}

// The level that is next to mu on one side. Its distance from mu is negative where it has crossed.
class Frontier {
 public:
  struct Approach {
    Eigen::Vector3d k;
    double distance;
  };

  // `side` is 1 above mu and -1 below.
  Frontier(const MeanField& field, const Hamiltonian& hamiltonian, int level, double side,
           double resolution)
      : field_(field),
        hamiltonian_(hamiltonian),
        level_(level),
        side_(side),
        resolution_(resolution) {}

  // The local minima below the `count` lowest samples that lie apart.
  std::vector<Approach> Approaches(Points samples, const Eigen::MatrixXd& levels,
                                   size_t count) const {
    constexpr double kApart = 0.04;
    std::vector<int> order(samples.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int i) { return side_ * levels(level_, i); });
    std::vector<Approach> found;
    for (size_t i = 0; i < order.size() && found.size() < count; ++i) {
      const Eigen::Vector3d& k = samples[order[i]];
      const auto is_near = [&](const Approach& known) {
        return DistanceInZone(known.k, k) < kApart;
      };
      if (std::ranges::none_of(found, is_near)) found.push_back({k});
    }
    const Eigen::MatrixXd axes = Eigen::MatrixXd::Identity(3, field_.dimension());
    ParallelFor(static_cast<int>(found.size()), kCyclesWorthSharing,
                [&](int i) { found[i] = Descend(found[i].k, axes); });
    return found;
  }

  bool Touches(const Approach& approach) const { return approach.distance < resolution_ / 2; }

  // A line in a generic direction misses a point or a line of nodes, but meets a surface.
  bool LiesOnSurface(const Eigen::Vector3d& k) const {
    constexpr double kAside = 0.01;
    const std::vector<Eigen::Vector3d> generic = GenericWaveVectors(field_.dimension(), 3);
    return field_.dimension() == 1 || std::ranges::any_of(std::array{0, 1, 2}, [&](int i) {
             const Eigen::Vector3d along = generic[i].normalized();
             const Eigen::Vector3d& other = generic[(i + 1) % 3];
             return Touches(
                 Descend(k + kAside * (other - other.dot(along) * along).normalized(), along));
           });
  }

 private:
  // Along the columns of `directions`.
  Approach Descend(const Eigen::Vector3d& start, const Eigen::MatrixXd& directions) const {
    const double step = resolution_ / (field_.velocities().sum() + 1e3 * resolution_);
    // The square is smooth at a node, where the level itself is a cone.
    const auto square = [&](const Eigen::VectorXd& x) {
      std::vector<Eigen::Vector3d> points = {start + directions.lazyProduct(x)};
      for (const auto& direction : directions.colwise()) {
        for (const double sign : {1, -1})
          points.emplace_back(points[0] + sign * 0.01 * step * direction);
      }
      const Eigen::ArrayXd distances = side_ * hamiltonian_.Levels(points).row(level_);
      const Eigen::ArrayXd squares = distances * distances.abs();
      ValueAndGradient found{squares[0], Eigen::VectorXd::Zero(x.size())};
      // Any closer approach would count as a node too.
      for (int d = 0; d < x.size() && distances[0] > resolution_ / 4; ++d)
        found.gradient[d] = (squares[2 * d + 1] - squares[2 * d + 2]) / (0.02 * step);
      return found;
    };
    const Minimum least =
        Minimise(square, {Eigen::VectorXd::Zero(directions.cols())}, 100 * step, {1e-8});
    return {start + directions.lazyProduct(least.at),
            std::copysign(std::sqrt(std::abs(least.value)), least.value)};
  }

  const MeanField& field_;
  const Hamiltonian& hamiltonian_;
  int level_;
  double side_, resolution_;
};

Gap WithoutGap(const MeanField& field, const Frontier& frontier,
               const std::vector<Frontier::Approach>& approaches) {
  Gap gap{.spectrum = "nodes"};
  for (const Frontier::Approach& approach : approaches) {
    const auto is_same = [&](const auto& node) { return DistanceInZone(node, approach.k) < 5e-3; };
    if (!frontier.Touches(approach) || std::ranges::any_of(gap.nodes, is_same)) continue;
    if (frontier.LiesOnSurface(approach.k)) return {.spectrum = "fermi_surface"};
    gap.nodes.push_back(approach.k);
  }
  if (field.dimension() != 2) gap.nodes.clear();
  return gap;
}

}  // namespace

Gap GapOf(const MeanField& field, const Hamiltonian& hamiltonian, double amplitude) {
  const std::vector<Eigen::Vector3d> samples = Samples(field, hamiltonian, amplitude / 3);
  const Eigen::MatrixXd levels = hamiltonian.Levels(samples);
  const Eigen::ArrayXi filled = (levels.array() < 0).colwise().count().cast<int>();
  if ((filled != filled[0]).any() || filled[0] == 0 || filled[0] == levels.rows())
    return {.spectrum = "fermi_surface"};
  Gap gap{.spectrum = "gapped"};
  for (const auto& [level, side] : {std::pair{filled[0] - 1, -1.0}, {filled[0], 1.0}}) {
    const Frontier frontier(field, hamiltonian, level, side, 1e-3 * amplitude);
    const Frontier::Approach closest = std::ranges::min(frontier.Approaches(samples, levels, 16),
                                                        {}, &Frontier::Approach::distance);
    if (frontier.Touches(closest))
      return WithoutGap(field, frontier, frontier.Approaches(samples, levels, 96));
    gap.size += closest.distance;
  }
  return gap;
}

double MiddleOfGap(const MeanField& field, const Hamiltonian& hamiltonian, int filled,
                   double amplitude) {
  if (filled == 0 || filled == field.series().size) return 0;
  const Eigen::MatrixXd levels = hamiltonian.Levels(Samples(field, hamiltonian, amplitude / 3));
  const double top = levels.row(filled - 1).maxCoeff();
  const double bottom = levels.row(filled).minCoeff();
  return top < bottom ? (top + bottom) / 2 : 0;
}

}  // namespace frg::ordered
