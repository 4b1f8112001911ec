#include "server/system/wannier/cutoff.h"

#include "server/system/bands.h"
#include "server/system/wannier/functions.h"

namespace frg {

namespace {

// The squared norm, for one spin, at the first orbitals of each two atoms.
Eigen::MatrixXd SquaresByAtom(const Model& model, const std::vector<int>& atom_of, Cell cell) {
  const int size = model.lattice.size();
  Eigen::MatrixXd squares = Eigen::MatrixXd::Zero(size, size);
  const auto found = model.hoppings.find(cell);
  for (int i = 0; found != model.hoppings.end() && i < size * size; ++i) {
    squares(atom_of[i % size], atom_of[i / size]) += std::norm(found->second(i)) / model.spins();
  }
  return squares;
}

}  // namespace

double StrongestBond(const Model& model) {
  const std::vector<int> atom_of = model.lattice.Atoms();
  double square = 0;
  for (const auto& [cell, hopping] : model.hoppings) {
    Eigen::MatrixXd squares = SquaresByAtom(model, atom_of, cell);
    if (cell == Cell{}) squares.diagonal().setZero();
    square = std::max(square, squares.maxCoeff());
  }
  return std::sqrt(square);
}

ByCell AboveCutoff(ByCell hoppings, const Model& symmetric, double cutoff) {
  const int size = symmetric.lattice.size();
  const std::vector<int> atom_of = symmetric.lattice.Atoms();
  // Hoppings that equal the cutoff stay, whatever their rounding.
  const double least = cutoff * cutoff * (1 - 1e-6);
  for (auto& [cell, hopping] : hoppings) {
    const Eigen::MatrixXd squares = SquaresByAtom(symmetric, atom_of, cell);
    for (int i = 0; i < size * size; ++i) {
      const int a = atom_of[i % size];
      const int b = atom_of[i / size];
      if (squares(a, b) < least && (a != b || cell != Cell{})) hopping(i) = 0;
    }
  }
  return hoppings;
}

double BandShift(const Model& symmetric, double cutoff, std::optional<double> level) {
  const Model cut{symmetric.lattice, symmetric.spin_orbit,
                  AboveCutoff(symmetric.hoppings, symmetric, cutoff)};
  if (cut.hoppings == symmetric.hoppings) return 0;
  const Mesh mesh = AffordableMesh(symmetric, {120, 24, 12});
  const Eigen::ArrayXXd energies = EnergiesOnMesh(symmetric, mesh);
  const Eigen::ArrayXXd shifts = (EnergiesOnMesh(cut, mesh).array() - energies).abs();
  if (!level) return shifts.maxCoeff();
  const double window = (energies.maxCoeff() - energies.minCoeff()) / 20;
  return ((energies - *level).abs() < window).select(shifts, 0).maxCoeff();
}

double HarmlessCutoff(const Model& symmetric) {
  const double unit = LargestHopping(symmetric.hoppings);
  for (double cutoff : {3e-6 * unit, 1e-6 * unit}) {
    if (BandShift(symmetric, cutoff) <= 5e-6 * unit) return cutoff;
  }
  return 0;
}

}  // namespace frg
