#include "server/system/zone.h"

#include <Eigen/Geometry>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

namespace frg {
namespace {

using Corners = std::vector<std::pair<const char*, Eigen::Vector3d>>;

Corners CornersOf(const Lattice& lattice) {
  constexpr double kHalf = 0.5;
  const Eigen::Vector3d gamma = Eigen::Vector3d::Zero();
  const Eigen::Vector3d x(kHalf, 0, 0);
  const Eigen::Vector3d y(0, kHalf, 0);
  const Eigen::Vector3d z(0, 0, kHalf);
  const bool acute = lattice.vectors.col(0).dot(lattice.vectors.col(1)) > 0;
  const Eigen::Vector3d k(acute ? 2.0 / 3 : 1.0 / 3, 1.0 / 3, 0);
  switch (KindOf(lattice)) {
    case LatticeKind::kChain:
      return {{"-X", -x}, {"G", gamma}, {"X", x}};
    case LatticeKind::kSquare:
      return {{"G", gamma}, {"X", x}, {"M", x + y}, {"G", gamma}};
    case LatticeKind::kRectangular:
    case LatticeKind::kOblique:
      return {{"G", gamma}, {"X", x}, {"S", x + y}, {"Y", y}, {"G", gamma}, {"S", x + y}};
    case LatticeKind::kHexagonal:
      return {{"G", gamma}, {"M", x}, {"K", k}, {"G", gamma}};
    case LatticeKind::kCubic:
      return {{"G", gamma}, {"X", x}, {"M", x + y}, {"G", gamma}, {"R", x + y + z}, {"X", x}};
    case LatticeKind::kFaceCentred:
      return {{"L", x + y + z},
              {"G", gamma},
              {"X", x + z},
              {"W", {0.5, 0.25, 0.75}},
              {"K", {0.375, 0.375, 0.75}},
              {"G", gamma}};
    case LatticeKind::kBodyCentred:
      return {{"G", gamma}, {"H", x - y + z},       {"N", z},
              {"G", gamma}, {"P", (x + y + z) / 2}, {"H", x - y + z}};
    case LatticeKind::kTetragonal:
      return {{"G", gamma}, {"X", x},     {"M", x + y},     {"G", gamma},
              {"Z", z},     {"R", x + z}, {"A", x + y + z}, {"Z", z}};
    case LatticeKind::kStackedHexagonal:
      return {{"G", gamma}, {"M", x},     {"K", k},     {"G", gamma},
              {"A", z},     {"L", x + z}, {"H", k + z}, {"A", z}};
    case LatticeKind::kOther:
      break;
  }
  return {{"G", gamma}, {"X", x}, {"S", x + y},     {"Y", y},
          {"G", gamma}, {"Z", z}, {"R", x + y + z}, {"G", gamma}};
}

// The point at the fraction `t` of a leg.
PathPoint Between(const PathPoint& start, const PathPoint& end, double t) {
  return {(1 - t) * start.k + t * end.k, (1 - t) * start.distance + t * end.distance};
}

}  // namespace

Eigen::Matrix3d ReciprocalVectors(const Lattice& lattice) {
  return 2 * std::numbers::pi * lattice.vectors.inverse().transpose();
}

Eigen::Vector3d IntoFirstZone(const Lattice& lattice, const Eigen::Vector3d& k) {
  const Eigen::Matrix3d reciprocal = ReciprocalVectors(lattice);
  const std::vector<Cell> steps = CellsAround(lattice.dimension, 1);
  Eigen::Vector3d best = k;
  for (bool moved = true; moved;) {
    moved = false;
    for (Cell step : steps) {
      const Eigen::Vector3d image = best + step.vector();
      if ((reciprocal * image).norm() >= (1 - 1e-9) * (reciprocal * best).norm()) continue;
      best = image;
      moved = true;
    }
  }
  return best;
}

std::vector<Eigen::Vector3d> ZoneOutline(const Lattice& lattice) {
  const Eigen::Matrix3d reciprocal = ReciprocalVectors(lattice);
  if (lattice.dimension == 1) return {-reciprocal.col(0) / 2, reciprocal.col(0) / 2};
  // Cuts a large parallelogram with the plane half way to each near point of the reciprocal
  // lattice.
  const double size = 100 * reciprocal.norm();
  const Eigen::Vector3d a = size * reciprocal.col(0).normalized();
  const Eigen::Vector3d b = size * reciprocal.col(1).normalized();
  std::vector<Eigen::Vector3d> corners = {a, b, -a, -b};
  if (a.cross(b).z() < 0) std::swap(corners[1], corners[3]);
  for (Cell near : CellsAround(lattice.dimension, 3)) {
    const Eigen::Vector3d g = reciprocal * near.vector();
    std::vector<Eigen::Vector3d> kept;
    for (size_t j = 0; j < corners.size(); ++j) {
      const Eigen::Vector3d& next = corners[(j + 1) % corners.size()];
      const double here = g.dot(corners[j] - g / 2);
      const double there = g.dot(next - g / 2);
      const double noise = 1e-6 * g.squaredNorm();
      if (here <= noise) kept.push_back(corners[j]);
      if (std::min(here, there) < -noise && std::max(here, there) > noise) {
        kept.emplace_back((there * corners[j] - here * next) / (there - here));
      }
    }
    corners = kept;
  }
  return corners;
}

std::vector<Cell> NeighbouringCells(const Lattice& lattice, const Eigen::Matrix3d& across) {
  constexpr int kReach = 4;
  std::multimap<double, Cell> by_length;
  for (Cell cell : CellsAround(lattice.dimension, kReach)) {
    const Eigen::Vector3d along = lattice.Cartesian(cell.vector());
    if ((across * along).isZero(kLengthTolerance)) by_length.emplace(along.norm(), cell);
  }
  std::vector<Cell> neighbours;
  std::vector<Eigen::Vector3d> directions;  // orthonormal, and spanning the neighbours
  const auto new_part = [&](const Cell& cell) {
    Eigen::Vector3d rest = cell.vector();
    for (const Eigen::Vector3d& direction : directions) rest -= direction.dot(rest) * direction;
    return rest;
  };
  for (auto shell = by_length.begin(); shell != by_length.end();) {
    const size_t earlier = neighbours.size();
    for (const auto end = by_length.upper_bound(shell->first + kLengthTolerance); shell != end;
         ++shell) {
      if (!new_part(shell->second).isZero(1e-9)) neighbours.push_back(shell->second);
    }
    for (size_t i = earlier; i < neighbours.size(); ++i) {
      const Eigen::Vector3d rest = new_part(neighbours[i]);
      if (!rest.isZero(1e-9)) directions.push_back(rest.normalized());
    }
  }
  return neighbours;
}

LatticeKind KindOf(const Lattice& lattice) {
  const Eigen::Matrix3d scaled = lattice.vectors / lattice.vectors.col(0).norm();
  const Eigen::Matrix3d metric = scaled.transpose() * scaled;
  const auto is = [&](int i, int j, double value) {
    return std::abs(metric(i, j) - value) < kLengthTolerance;
  };
  const bool square = is(1, 1, 1) && is(0, 1, 0);
  const bool hexagonal = is(1, 1, 1) && (is(0, 1, 0.5) || is(0, 1, -0.5));
  if (lattice.dimension == 1) return LatticeKind::kChain;
  if (lattice.dimension == 2) {
    if (square) return LatticeKind::kSquare;
    if (hexagonal) return LatticeKind::kHexagonal;
    return is(0, 1, 0) ? LatticeKind::kRectangular : LatticeKind::kOblique;
  }
  const auto is_rhombohedral = [&](double cosine) {
    return is(1, 1, 1) && is(2, 2, 1) && is(0, 1, cosine) && is(0, 2, cosine) && is(1, 2, cosine);
  };
  if (is_rhombohedral(0)) return LatticeKind::kCubic;
  if (is_rhombohedral(0.5)) return LatticeKind::kFaceCentred;
  if (is_rhombohedral(-1.0 / 3)) return LatticeKind::kBodyCentred;
  const bool stacked = is(0, 2, 0) && is(1, 2, 0);
  if (stacked && square) return LatticeKind::kTetragonal;
  return stacked && hexagonal ? LatticeKind::kStackedHexagonal : LatticeKind::kOther;
}

std::vector<PathPoint> PathCorners(const Lattice& lattice) {
  std::vector<PathPoint> corners;
  for (const auto& [label, k] : CornersOf(lattice)) {
    const PathPoint last = corners.empty() ? PathPoint{k, 0} : corners.back();
    corners.push_back(
        {k, last.distance + (ReciprocalVectors(lattice) * (k - last.k)).norm(), label});
  }
  return corners;
}

std::vector<PathPoint> HighSymmetryPath(const Lattice& lattice, int points) {
  const std::vector<PathPoint> corners = PathCorners(lattice);
  std::vector<PathPoint> path = {corners[0]};
  for (size_t leg = 1; leg < corners.size(); ++leg) {
    const double length = corners[leg].distance - corners[leg - 1].distance;
    const int steps =
        std::max(1, static_cast<int>(std::lround(points * length / corners.back().distance)));
    for (int step = 1; step < steps; ++step) {
      path.push_back(Between(corners[leg - 1], corners[leg], 1.0 * step / steps));
    }
    path.push_back(corners[leg]);
  }
  return path;
}

std::vector<PathPoint> PathCornersOnTo(const Lattice& lattice, const Eigen::Vector3d& centre) {
  const Eigen::Matrix3d reciprocal = ReciprocalVectors(lattice);
  std::vector<PathPoint> corners = PathCorners(lattice);
  for (const auto& [label, k] : CornersOf(lattice)) {
    const Eigen::Vector3d step = centre + k - corners.back().k;
    if (step.isZero()) continue;
    corners.push_back({centre + k, corners.back().distance + (reciprocal * step).norm(),
                       std::string(label) + "'"});
  }
  return corners;
}

std::vector<PathPoint> MeshPointsOnPath(const std::vector<PathPoint>& corners, const Mesh& mesh) {
  // Corners are multiples of 1/24 of the reciprocal vectors.
  constexpr int kDenominator = 24;
  std::vector<PathPoint> path;
  for (size_t leg = 1; leg < corners.size(); ++leg) {
    int axis = 0;
    const double span = (corners[leg].k - corners[leg - 1].k).cwiseAbs().maxCoeff(&axis);
    // These steps pass through every plane of the mesh across that axis.
    const auto steps = std::lround(kDenominator * span) * mesh.points[axis];
    for (int step = leg == 1 ? 0 : 1; step <= steps; ++step) {
      PathPoint point =
          Between(corners[leg - 1], corners[leg], 1.0 * step / static_cast<double>(steps));
      if ((mesh.Fraction(mesh.Nearest(point.k)) - point.k).norm() < 1e-9) path.push_back(point);
    }
  }
  return path;
}

}  // namespace frg
