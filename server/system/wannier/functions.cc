#include "server/system/wannier/functions.h"

#include <algorithm>
#include <numeric>

namespace frg {

WannierFunctions::WannierFunctions(int count, ByCell hoppings)
    : hoppings(std::move(hoppings)), in_file(count), moved(count) {
  std::iota(in_file.begin(), in_file.end(), 0);
}

void WannierFunctions::Move(const std::vector<Cell>& shifts) {
  hoppings = Moved(hoppings, shifts);
  for (int a = 0; a < count(); ++a) {
    moved[a] = moved[a] + shifts[a];
    if (!centres.empty()) centres[a] += *cell * shifts[a].vector();
  }
}

void WannierFunctions::Reorder(const std::vector<int>& order) {
  const WannierFunctions before = *this;
  for (auto& [r, hopping] : hoppings) hopping = before.hoppings.at(r)(order, order);
  for (int a = 0; a < count(); ++a) {
    in_file[a] = before.in_file[order[a]];
    moved[a] = before.moved[order[a]];
    if (!centres.empty()) centres[a] = before.centres[order[a]];
  }
}

ByCell Moved(const ByCell& matrices, const std::vector<Cell>& shifts) {
  if (std::ranges::count(shifts, shifts[0]) == std::ssize(shifts)) return matrices;
  const int size = static_cast<int>(shifts.size());
  ByCell result;
  for (const auto& [cell, matrix] : matrices) {
    for (int i = 0; i < matrix.size(); ++i) {
      const auto [b, a] = std::div(i, size);
      if (matrix(i) != 0.0) EntryOf(result, {a, b, cell + shifts[a] - shifts[b]}, size) = matrix(i);
    }
  }
  return result;
}

ByCell InBasis(ByCell matrices, const Eigen::MatrixXcd& basis) {
  const Eigen::MatrixXcd back = basis.adjoint();
  for (auto& [cell, matrix] : matrices) matrix = back * Eigen::MatrixXcd(matrix * basis);
  return matrices;
}

Eigen::Vector3d DirectionsOf(const ByCell& matrices) {
  Eigen::Vector3d directions = Eigen::Vector3d::Zero();
  for (const auto& [cell, matrix] : matrices) {
    directions = directions.cwiseMax(cell.vector().cwiseAbs().cwiseMin(1));
  }
  return directions;
}

double LargestHopping(const ByCell& hoppings) {
  double square = 0;
  for (auto [cell, hopping] : hoppings) {
    if (cell == Cell{}) hopping.diagonal().setZero();
    square = std::max(square, hopping.cwiseAbs2().maxCoeff());
  }
  return std::sqrt(square);
}

std::vector<Branch> StrongestTree(const Eigen::MatrixXd& strengths) {
  const int size = static_cast<int>(strengths.rows());
  std::vector<Branch> tree;
  std::vector<bool> placed(size);
  while (std::ssize(tree) < size) {
    const int first = static_cast<int>(std::ranges::find(placed, false) - placed.begin());
    Branch best{first, first};
    double strongest = 0;
    for (const Branch& earlier : tree) {
      for (int b = first; b < size; ++b) {
        if (placed[b] || strengths(earlier.to, b) <= strongest) continue;
        strongest = strengths(earlier.to, b);
        best = {earlier.to, b};
      }
    }
    placed[best.to] = true;
    tree.push_back(best);
  }
  return tree;
}

}  // namespace frg
