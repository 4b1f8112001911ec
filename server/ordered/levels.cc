#include "server/ordered/levels.h"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <numbers>
#include <numeric>

#include "common/eigensolver.h"
#include "server/numerics/minimise.h"
#include "server/numerics/parallel.h"
#include "server/ordered/zone_cells.h"

namespace frg::ordered {
namespace {

// The least distance from mu of one level, negative if it crosses mu. `side` is 1 for a level above
// mu and -1 for one below, and `distances` has its values at `points`.
double ClosestApproach(const MeanField& field, const Series::Terms& hamiltonian, int level,
                       double side, const std::vector<Eigen::Vector3d>& points,
                       const Eigen::VectorXd& distances, double resolution) {
  constexpr size_t kStarts = 12;
  const double step = resolution / field.velocities.sum();
  // The square is smooth at a node, where the level itself is a cone.
  const auto square = [&](Eigen::VectorXd k) {
    k.conservativeResizeLike(Eigen::Vector3d::Zero());
    const double distance = side * LevelsAt(field, hamiltonian, k)[level];
    return distance * std::abs(distance);
  };
  const auto with_gradient = [&](const Eigen::VectorXd& k) {
    ValueAndGradient found{square(k), Eigen::VectorXd::Zero(k.size())};
    // Any closer approach would count as a node too.
    for (int d = 0; d < k.size() && found.value > std::pow(resolution / 4, 2); ++d) {
      const Eigen::VectorXd offset = 0.01 * step * Eigen::VectorXd::Unit(k.size(), d);
      found.gradient[d] = (square(k + offset) - square(k - offset)) / (2 * offset[d]);
    }
    return found;
  };
  std::vector<int> order(points.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int i) { return distances[i]; });
  double least = INFINITY;
  for (size_t i = 0; i < std::min(kStarts, order.size()); ++i) {
    const Eigen::VectorXd start = points[order[i]].head(field.dimension);
    least = std::min(least, Minimise(with_gradient, {start}, 100 * step, 1e-9).value);
  }
  return std::copysign(std::sqrt(std::abs(least)), least);
}

// The Berry phase of the filled levels around a box (Fukui, Hatsugai and Suzuki 2005).
double FluxThrough(const MeanField& field, const Series::Terms& hamiltonian, const Box& box) {
  std::vector<Eigen::MatrixXcd> filled;
  for (const auto& [x, y] : {std::pair{-1, -1}, {1, -1}, {1, 1}, {-1, 1}}) {
    const Eigen::Vector3d k = box.centre + box.size.cwiseProduct(Eigen::Vector3d(x, y, 0)) / 2;
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(
        field.series.At(hamiltonian, field.series.Phases(k)));
    filled.emplace_back(
        solver.eigenvectors().leftCols((Converged(solver).eigenvalues().array() < 0).count()));
  }
  Complex product = 1;
  for (int i = 0; i < 4; ++i) {
    const Eigen::MatrixXcd overlaps = filled[i].adjoint().lazyProduct(filled[(i + 1) % 4]);
    if (overlaps.rows() != overlaps.cols()) return NAN;  // the gap closes after all
    product *= overlaps.determinant();
  }
  return std::arg(product);
}

}  // namespace

double GapOf(const MeanField& field, const Series::Terms& hamiltonian,
             const std::vector<Eigen::Vector3d>& points, double resolution) {
  Eigen::MatrixXd levels(field.series.size, points.size());
  ParallelFor(static_cast<int>(points.size()), 100 * hamiltonian.rows(), [&](int i) {
    if (i % 256 == 0) PollStop();
    levels.col(i) = LevelsAt(field, hamiltonian, points[i]);
  });
  const auto filled = static_cast<int>((levels.col(0).array() < 0).count());
  if (filled == 0 || filled == levels.rows()) return 0;
  double gap = 0;
  for (const auto& [level, side] : {std::pair{filled - 1, -1.0}, {filled, 1.0}}) {
    const Eigen::VectorXd distances = side * levels.row(level);
    if (distances.minCoeff() <= 0) return 0;
    const double distance =
        ClosestApproach(field, hamiltonian, level, side, points, distances, resolution);
    if (distance < resolution / 2) return 0;
    gap += distance;
  }
  return gap;
}

std::optional<int> ChernNumberOf(const MeanField& field, const Series::Terms& hamiltonian,
                                 double gap) {
  constexpr size_t kMostBoxes = 500'000;
  // Boxes of unequal size share their edges only nearly, so the sum shows whether they are fine.
  for (const double coarseness : {2.0, 1.0, 0.5}) {
    const std::vector<Box> boxes = CutZone(field, hamiltonian, coarseness, gap / 2, kMostBoxes);
    if (boxes.empty()) break;
    Eigen::ArrayXd turns(boxes.size());
    ParallelFor(static_cast<int>(boxes.size()), 1000 * hamiltonian.rows(), [&](int i) {
      if (i % 64 == 0) PollStop();
      turns[i] = FluxThrough(field, hamiltonian, boxes[i]) / (2 * std::numbers::pi);
    });
    if (std::abs(std::remainder(turns.sum(), 1)) < 0.1 && turns.abs().maxCoeff() < 0.25) {
      return static_cast<int>(std::lround(turns.sum()));
    }
  }
  return std::nullopt;
}

}  // namespace frg::ordered
