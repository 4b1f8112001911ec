#include "server/ordered/zone_rule.h"

#include <algorithm>
#include <atomic>
#include <boost/math/special_functions/legendre.hpp>

#include "server/numerics/find_root.h"
#include "server/numerics/parallel.h"
#include "server/numerics/quadrature.h"
#include "server/system/fermi_bands.h"

namespace frg::ordered {
namespace {

constexpr int kNodes = 8;
using NodeValues = Eigen::Matrix<double, kNodes, 1>;

// Lobatto's rule on [0, 1]. A rule without the ends would overlook a kink that lies close to one.
struct Lobatto {
  Lobatto() {
    const std::vector<Abscissa>& brackets = GaussLegendre(kNodes - 1);
    for (int i = 0; i < kNodes; ++i) {
      // The inner nodes are the extrema of a Legendre polynomial, whose signs alternate.
      const auto rising = [&](double x) {
        return (i % 2 == 0 ? 1 : -1) * boost::math::legendre_p_prime(kNodes - 1, 2 * x - 1);
      };
      const bool is_end = i == 0 || i == kNodes - 1;
      places[i] =
          is_end ? std::min(i, 1) : FindRoot(brackets[i - 1].x, brackets[i].x, 1e-15, rising);
      const auto legendre = [&](int degree) {
        return boost::math::legendre_p(degree, 2 * places[i] - 1);
      };
      weights[i] = 1 / (kNodes * (kNodes - 1) * std::pow(legendre(kNodes - 1), 2));
      for (int row = 0, degree = kNodes - 4; row < 4; ++row, ++degree)
        last_coefficients(row, i) = weights[i] * std::sqrt(2 * degree + 1) * legendre(degree);
    }
  }

  // Per unit length. It goes on from the last Legendre coefficients as if they kept falling.
  double ErrorOf(const NodeValues& values) const {
    const Eigen::Vector4d coefficients = last_coefficients * values;
    const double last = coefficients.tail<2>().norm();
    return last * last / std::max(last, coefficients.head<2>().norm() + 1e-300);
  }

  NodeValues places, weights;
  Eigen::Matrix<double, 4, kNodes> last_coefficients;
};

const Lobatto& TheLobatto() {
  static const Lobatto rule;
  return rule;
}

class Fitter {
 public:
  Fitter(const Zone& zone, Integrand integrand, double tolerance, size_t most)
      : zone_(zone), integrand_(integrand), tolerance_(tolerance), most_(most) {}

  bool is_exhausted() const { return spent_ > most_; }

  // Over the directions up to `depth`. `start` has the other components of k.
  ZoneRule Fit(const Eigen::Vector3d& start, size_t depth) {
    constexpr size_t kMostIntervals = 200;
    const Direction& direction = zone_[depth];
    std::vector<Interval> intervals =
        Cover(start, depth, {.from = 0, .width = direction.length}, direction.intervals);
    while (!IsAccurate(intervals) && intervals.size() < kMostIntervals && !is_exhausted()) {
      Interval& worst = *std::ranges::max_element(intervals, {}, &Interval::error);
      std::vector<Interval> halves = Cover(start, depth, worst, 2);
      worst = std::move(halves[0]);
      intervals.push_back(std::move(halves[1]));
    }
    std::ranges::sort(intervals, {}, &Interval::from);
    ZoneRule rule;
    for (size_t n = 0; n < intervals.size(); ++n) {
      const Interval& interval = intervals[n];
      rule.integral += interval.integral / direction.length;
      // Neighbours share a node.
      for (int i = n == 0 ? 0 : 1; i < kNodes; ++i) {
        const double shared =
            i + 1 == kNodes && n + 1 < intervals.size() ? intervals[n + 1].width : 0;
        const double weight = (interval.width + shared) * lobatto_.weights[i] / direction.length;
        if (depth == 0) {
          rule.points.push_back(PointOf(start, depth, interval, i));
          rule.weights.push_back(weight);
          continue;
        }
        const ZoneRule& inner = interval.inner[i];
        rule.points.insert(rule.points.end(), inner.points.begin(), inner.points.end());
        for (const double own : inner.weights) rule.weights.push_back(weight * own);
      }
    }
    return rule;
  }

 private:
  struct Interval {
    double from, width;
    double integral, error;
    std::vector<ZoneRule> inner;  // at each node
  };

  // The intervals' errors are independent.
  bool IsAccurate(const std::vector<Interval>& intervals) const {
    double size = 0;
    double variance = 0;
    for (const Interval& interval : intervals) {
      size += std::abs(interval.integral);
      variance += interval.error * interval.error;
    }
    return std::sqrt(variance) <= tolerance_ * size;
  }

  Eigen::Vector3d PointOf(Eigen::Vector3d start, size_t depth, const Interval& interval,
                          int node) const {
    start[zone_[depth].axis] = interval.from + interval.width * lobatto_.places[node];
    return start;
  }

  // Cuts `whole` into equal parts, and integrates over each.
  std::vector<Interval> Cover(const Eigen::Vector3d& start, size_t depth, const Interval& whole,
                              int count) {
    const double width = whole.width / count;
    std::vector<Interval> parts;
    std::vector<Eigen::Vector3d> points;
    for (int part = 0; part < count; ++part) {
      parts.push_back({.from = whole.from + part * width, .width = width});
      parts.back().inner.resize(depth > 0 ? kNodes : 0);
      for (int i = 0; i < kNodes; ++i) points.push_back(PointOf(start, depth, parts.back(), i));
    }
    Eigen::VectorXd values(points.size());
    if (depth == 0) {
      spent_ += points.size();
      values = integrand_(points);
    } else {
      ParallelFor(count * kNodes, depth + 1 == zone_.size() ? kCyclesWorthSharing : 0, [&](int i) {
        values[i] = (parts[i / kNodes].inner[i % kNodes] = Fit(points[i], depth - 1)).integral;
      });
    }
    for (int part = 0; part < count; ++part) {
      const NodeValues own = values.segment<kNodes>(part * kNodes);
      parts[part].integral = width * lobatto_.weights.dot(own);
      parts[part].error = width * lobatto_.ErrorOf(own);
    }
    return parts;
  }

  const Zone& zone_;
  Integrand integrand_;
  double tolerance_;
  size_t most_;
  const Lobatto& lobatto_ = TheLobatto();
  std::atomic<size_t> spent_ = 0;
};

}  // namespace

Zone WholeZone(const MeanField& field) {
  Zone zone;
  zone.reserve(field.dimension());
  for (int axis = 0; axis < field.dimension(); ++axis) zone.push_back({axis, 2, 1});
  std::ranges::stable_sort(zone, std::greater(), [&](const Direction& direction) {
    return static_cast<float>(field.velocities()[direction.axis]);
  });
  return zone;
}

// A direction is halved if the levels' sizes are the same once its component of k changes sign,
// along with any of the inner ones. Generic fields and wave vectors tell.
Zone ReducedZone(const MeanField& field) {
  const double scale = field.velocities().sum() / 10 + 1e-3;
  const Hamiltonian generic = field.At(Eigen::VectorXd::NullaryExpr(
      field.count() + 1, [&](Eigen::Index i) { return scale * std::sin(1.0 + 1.0 * i * i); }));
  const auto sizes = [&](const Eigen::Vector3d& signs) {
    std::vector<Eigen::Vector3d> points = GenericWaveVectors(field.dimension(), 4);
    for (Eigen::Vector3d& k : points) k = k.cwiseProduct(signs);
    Eigen::MatrixXd levels = generic.Levels(points).cwiseAbs();
    for (auto column : levels.colwise()) std::sort(column.begin(), column.end());
    return levels;
  };
  const Eigen::MatrixXd own = sizes(Eigen::Vector3d::Ones());
  Zone zone = WholeZone(field);
  for (int depth = 0; depth < std::ssize(zone); ++depth) {
    for (int flips = 1 << depth; flips < 2 << depth; ++flips) {
      Eigen::Vector3d signs = Eigen::Vector3d::Ones();
      for (int i = 0; i <= depth; ++i) signs[zone[i].axis] = (flips >> i & 1) != 0 ? -1 : 1;
      if ((sizes(signs) - own).isZero(1e-5 * scale)) zone[depth] = {zone[depth].axis, 1, 0.5};
    }
  }
  return zone;
}

std::optional<ZoneRule> FitRule(const Zone& zone, Integrand integrand, double tolerance,
                                size_t most) {
  Fitter fitter(zone, integrand, tolerance, most);
  ZoneRule rule = fitter.Fit(Eigen::Vector3d::Zero(), zone.size() - 1);
  if (fitter.is_exhausted()) return std::nullopt;
  return rule;
}

}  // namespace frg::ordered
