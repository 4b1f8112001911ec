#include "server/orders/magnets.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "server/orders/gap.h"
#include "server/system/bands.h"
#include "server/system/zone.h"

namespace frg::orders {
namespace {

// The largest distance, in turns, of the wave's phase from `turns` or its negative.
double DistanceFrom(double turns, const std::vector<Cell>& neighbours, const Eigen::Vector3d& q) {
  double largest = 0;
  for (const Cell& cell : neighbours) {
    const double phase = std::abs(std::remainder(q.dot(cell.vector()), 1));
    largest = std::max(largest, std::abs(phase - turns));
  }
  return largest;
}

// The Fourier transform of the density of states at each k, at a time that tells its moments apart.
Eigen::VectorXcd Signature(const Model& model, double energy) {
  const Eigen::MatrixXd energies = EnergiesOnMesh(model, Mesh::Even(model.lattice.dimension, 12));
  const auto phase = [&](double level) { return PhaseFactor(level / energy); };
  return energies.unaryExpr(phase).colwise().mean();
}

// The sizes of the hoppings within the cell, as shares of the strongest that leaves it.
Eigen::MatrixXd HoppingsAtHome(const Model& model) {
  double strongest = 1e-300;
  Eigen::MatrixXd at_home = Eigen::MatrixXd::Zero(model.lattice.size(), model.lattice.size());
  for (const auto& [cell, hopping] : model.hoppings) {
    if (cell == Cell{}) at_home = hopping.cwiseAbs();
    if (cell != Cell{}) strongest = std::max(strongest, hopping.cwiseAbs().maxCoeff());
  }
  return at_home / strongest;
}

// Numbers the atoms of each node from 0, so that the strongest hoppings join equal numbers. An
// atom's first orbital has its number, and the others have -1.
std::vector<int> LayersOf(const Model& model, const std::vector<int>& atoms) {
  const int size = model.lattice.size();
  std::vector<int> layers(size, -1);
  const auto is_free = [&](int atom, int layer) {
    int count = 0;
    for (int b = 0; b < size; ++b) {
      if (atoms[b] != b || model.lattice.Length({atom, b, {}}) > kLengthTolerance) continue;
      if (layers[b] == layer) return false;
      ++count;
    }
    return layer < count;
  };
  Eigen::MatrixXd strengths = Eigen::MatrixXd::Zero(size, size);
  for (const auto& [cell, hopping] : model.hoppings)
    strengths = strengths.cwiseMax(hopping.cwiseAbs());
  while (true) {
    int next = -1;
    int layer = 0;
    double strongest = 0;
    for (int i = 0; i < size * size; ++i) {
      const int from = atoms[i % size];
      const int to = atoms[i / size];
      if (layers[to] >= 0) continue;
      if (next < 0) next = to;
      if (layers[from] < 0 || strengths(i) <= strongest || !is_free(to, layers[from])) continue;
      strongest = strengths(i);
      next = to;
      layer = layers[from];
    }
    if (next < 0) return layers;
    while (layer < size && !is_free(next, layer)) ++layer;
    layers[next] = layer;
  }
}

}  // namespace

std::vector<int> AtomsOf(const Model& model) {
  const Eigen::MatrixXd at_home = HoppingsAtHome(model);
  std::vector<int> atoms(model.lattice.size());
  std::iota(atoms.begin(), atoms.end(), 0);
  for (const VertexEntry& entry : model.vertex) {
    const int a = entry.sites[0].orbital;
    const int b = entry.sites[1].orbital;
    // Hund's coupling joins only the orbitals of one atom, in any basis.
    const bool hops_pairs = a == b;
    const int other = hops_pairs ? entry.sites[2].orbital : b;
    if (!hops_pairs && at_home(a, b) > 0.25) continue;
    const auto [kept, dropped] = std::minmax({atoms[a], atoms[other]});
    std::ranges::replace(atoms, dropped, kept);
  }
  return atoms;
}

double WeightWithoutHopping(const Model& model, const Wave& wave) {
  const Eigen::MatrixXd at_home = HoppingsAtHome(model);
  const int size = model.lattice.size();
  double weight = 0;
  for (const Amplitudes& part : wave.parts) {
    for (int i = 0; part.contains({}) && i < size * size; ++i) {
      const bool is_local = model.lattice.Length({i % size, i / size, {}}) < kLengthTolerance;
      if (is_local && at_home(i) < 0.01) weight += std::norm(part.at({})(i));
    }
  }
  return weight;
}

Wave WithinAtoms(const Wave& wave, const std::vector<int>& atoms) {
  Wave within = wave;
  for (Amplitudes& part : within.parts) {
    std::erase_if(part, [](const auto& entry) { return entry.first != Cell{}; });
  }
  return within.Mapped([&](const Eigen::MatrixXcd& matrix) -> Eigen::MatrixXcd {
    return Eigen::MatrixXcd::NullaryExpr(matrix.rows(), matrix.cols(), [&](auto a, auto b) {
      return atoms[a] == atoms[b] ? matrix(a, b) : 0;
    });
  });
}

Wave AtomTotals(const Wave& wave, const std::vector<int>& atoms) {
  return WithinAtoms(wave, atoms).Mapped([&](const Eigen::MatrixXcd& matrix) {
    Eigen::MatrixXcd totals = Eigen::MatrixXcd::Zero(matrix.rows(), matrix.cols());
    for (int a = 0; a < matrix.rows(); ++a) totals(atoms[a], atoms[a]) += matrix(a, a);
    return totals;
  });
}

Folding FoldingOfAtoms(const Model& model, const std::vector<int>& atoms,
                       const Eigen::Matrix3d& cell) {
  const Lattice& lattice = model.lattice;
  const int size = lattice.size();
  const std::vector<int> layers = LayersOf(model, atoms);
  const Eigen::Matrix3d inverse = cell.inverse();
  std::vector<int> kinds;
  for (int a = 0, count = 0; a < size; ++a) {
    const auto is_image = [&](int b) {
      return layers[a] == layers[b] && IsWhole(inverse * lattice.orbitals[a].position -
                                               inverse * lattice.orbitals[b].position);
    };
    int first = 0;
    while (!is_image(first)) ++first;
    kinds.push_back(first == a ? count++ : kinds[first]);
  }
  return {lattice, cell, kinds};
}

Placing PlaceOf(const Lattice& lattice, const Skeleton& skeleton, const Eigen::Vector3d& q) {
  const std::vector<Cell> neighbours = NeighbouringCells(lattice, skeleton.across);
  // Along a chain a wave lies at 2 k_F, and has no special place to be near.
  constexpr double kExact = 1e-6;
  const double near = skeleton.rank > 1 ? kNearTurns + kExact : kExact;
  const auto at = [&](Place place, double turns) {
    const double steps = turns == 0 ? 1 : 1 / turns;
    return Placing{place, Cell::Nearest(steps * q).vector() / steps,
                   DistanceFrom(turns, neighbours, q) <= kExact};
  };
  if (DistanceFrom(0, neighbours, q) <= near) return at(Place::kCentre, 0);
  if (DistanceFrom(0.5, neighbours, q) <= near) return at(Place::kNeel, 0.5);
  const bool is_triangular = skeleton.rank == 2 && neighbours.size() == 6;
  if (is_triangular && DistanceFrom(1.0 / 3, neighbours, q) <= near / 5) {
    return at(Place::k120Degrees, 1.0 / 3);
  }
  return {Place::kElsewhere, q};
}

Pattern PatternOf(const Wave& totals, const Lattice& lattice) {
  // As a share of the sum of the sizes.
  constexpr double kSlight = 0.02;
  double net = 0;
  double gross = 0;
  for (const Amplitudes& part : totals.At(Eigen::Vector3d::Zero(), lattice).parts) {
    if (part.empty()) continue;
    const Eigen::VectorXcd moments = part.begin()->second.diagonal();
    const Eigen::VectorXd along = (MostRealPhase(moments) * moments).real();
    net += std::pow(along.sum(), 2);
    gross += std::pow(along.cwiseAbs().sum(), 2);
  }
  const double share = std::sqrt(net / gross);
  if (share > 1 - kSlight) return Pattern::kParallel;
  // Off the centre, the symmetry that would balance the moments holds only roughly.
  return share > (IsWhole(totals.q) ? 2.5 : 10) * kSlight ? Pattern::kUnbalanced
                                                          : Pattern::kBalanced;
}

bool Alternates(const Model& model, double energy, const Wave& within_atoms) {
  constexpr double kLeastSplitting = 1e-3;
  Eigen::MatrixXcd field = within_atoms.LargestPart().begin()->second;
  field *= MostRealPhase(field.diagonal()) * energy / (8 * field.cwiseAbs().maxCoeff());
  const auto with = [&](double spin) {
    Model polarised = model;
    AddTo(polarised.hoppings, {}, spin / 2 * (field + field.adjoint()));
    return Signature(polarised, energy);
  };
  const Eigen::VectorXcd splitting = with(1) - with(-1);
  const double size = std::sqrt(splitting.cwiseAbs2().mean());
  return size > kLeastSplitting && std::abs(splitting.mean()) < size / 10;
}

}  // namespace frg::orders
