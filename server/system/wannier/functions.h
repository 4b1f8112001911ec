// A set of Wannier functions, as the steps of import.h pass it on. Lengths are in Angstrom.
#pragma once

#include <Eigen/Core>
#include <optional>
#include <vector>

#include "server/system/model.h"

namespace frg {

struct WannierFunctions {
  WannierFunctions(int count, ByCell hoppings);

  int count() const { return static_cast<int>(in_file.size()); }
  // The copy of function a in the cell shifts[a] becomes that of the home cell. No band changes.
  void Move(const std::vector<Cell>& shifts);
  // Function order[a] becomes function a.
  void Reorder(const std::vector<int>& order);

  ByCell hoppings;
  std::optional<Eigen::Matrix3d> cell;   // vectors as columns
  std::vector<Eigen::Vector3d> centres;  // Cartesian; none unless there is a cell
  // By function: its index in the file, and the file's cell that its home cell's copy lies in.
  std::vector<int> in_file;
  std::vector<Cell> moved;
};

// As WannierFunctions::Move.
ByCell Moved(const ByCell& matrices, const std::vector<Cell>& shifts);

// The matrices between the columns of `basis`.
ByCell InBasis(ByCell matrices, const Eigen::MatrixXcd& basis);

// 1 along each direction in which there are entries between different cells, and else 0. A grid
// with one k point along a direction cannot tell the cells there apart.
Eigen::Vector3d DirectionsOf(const ByCell& matrices);

// Between different sites.
double LargestHopping(const ByCell& hoppings);

// A link from a function that is placed already to one that is not. The first of each connected
// part has `from` = `to`.
struct Branch {
  int from, to;
};

// Joins all functions by their strongest links, in the order in which they can be placed.
std::vector<Branch> StrongestTree(const Eigen::MatrixXd& strengths);

}  // namespace frg
