#include "server/system/lattice.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>

#include "common/status.h"

namespace frg {

Cell Cell::Nearest(const Eigen::Vector3d& x) {
  Cell cell{};
  for (int i = 0; i < 3; ++i) cell[i] = static_cast<int>(std::lround(x[i]));
  return cell;
}

Mesh Mesh::Even(int dimension, int points) {
  Mesh mesh;
  std::fill_n(mesh.points.begin(), dimension, points);
  return mesh;
}

int Mesh::Index(Cell point) const {
  int index = 0;
  for (int i = 0; i < 3; ++i) {
    const int remainder = point[i] % points[i];
    index = index * points[i] + (remainder < 0 ? remainder + points[i] : remainder);
  }
  return index;
}

Cell Mesh::Point(int index) const {
  return {{index / (points[1] * points[2]), index / points[2] % points[1], index % points[2]}};
}

Eigen::Vector3d Mesh::Fraction(Cell point) const {
  return point.vector().cwiseQuotient(Cell{points}.vector());
}

Cell Mesh::Nearest(const Eigen::Vector3d& fraction) const {
  return Cell::Nearest(fraction.cwiseProduct(Cell{points}.vector()));
}

std::vector<Cell> CellsAround(int dimension, int reach) {
  const Mesh box = Mesh::Even(dimension, 2 * reach + 1);
  const Cell middle = box.Point(box.size() / 2);
  std::vector<Cell> cells(box.size());
  for (int i = 0; i < box.size(); ++i) cells[i] = box.Point(i) - middle;
  return cells;
}

double Lattice::Unit() const { return vectors.leftCols(dimension).colwise().norm().minCoeff(); }

Eigen::Vector3d Lattice::Along(const Bond& bond) const {
  return Cartesian(bond.cell.vector() + orbitals[bond.to].position - orbitals[bond.from].position);
}

std::vector<int> Lattice::Atoms() const {
  std::vector<int> firsts(size());
  for (int a = 0; a < size(); ++a) {
    while (Length({firsts[a], a, {}}) >= kLengthTolerance) ++firsts[a];
  }
  return firsts;
}

absl::StatusOr<std::vector<Bond>> Lattice::BondsWithin(double length,
                                                       const std::vector<bool>& among) const {
  constexpr double kMostCandidates = 4e6;
  // A vector of that length has components of at most `reach` in units of the lattice vectors.
  const Eigen::Matrix3d scaled = vectors / Unit();
  Eigen::Array3d reach = length * scaled.inverse().rowwise().norm();
  std::fill(reach.begin() + dimension, reach.end(), 0);
  const auto count = static_cast<double>(size() - std::ranges::count(among, false));
  if (!((2 * reach + 1).prod() * count * count < kMostCandidates)) {
    return Invalid("there are too many pairs of sites within a distance of ", length);
  }
  std::vector<Bond> bonds;
  for (int from = 0; from < size(); ++from) {
    for (int to = 0; to < size(); ++to) {
      if (!among.empty() && !(among[from] && among[to])) continue;
      const Eigen::Vector3d offset = orbitals[to].position - orbitals[from].position;
      const Cell first = Cell::Nearest((-offset.array() - reach).ceil());
      const Cell last = Cell::Nearest((-offset.array() + reach).floor());
      const Mesh box{last - first + Cell{{1, 1, 1}}};
      for (int i = 0; i < box.size(); ++i) {
        const Cell cell = first + box.Point(i);
        if ((scaled * (cell.vector() + offset)).norm() <= length) bonds.push_back({from, to, cell});
      }
    }
  }
  return bonds;
}

std::vector<double> Lattice::Shells(const std::vector<Bond>& bonds) const {
  std::vector<double> lengths;
  lengths.reserve(bonds.size());
  for (const Bond& bond : bonds) lengths.push_back(Length(bond));
  std::sort(lengths.begin(), lengths.end());
  const auto same = [](double a, double b) { return b - a < kLengthTolerance; };
  lengths.erase(std::unique(lengths.begin(), lengths.end(), same), lengths.end());
  return lengths;
}

}  // namespace frg
