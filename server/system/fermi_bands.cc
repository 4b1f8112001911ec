#include "server/system/fermi_bands.h"

#include <tbb/parallel_for.h>

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

#include "common/eigensolver.h"
#include "common/numbers.h"
#include "common/stop.h"
#include "server/system/bands.h"
#include "server/system/symmetry.h"

namespace frg {

BandEdges::BandEdges(const Model& model) {
  const Eigen::MatrixXd energies = EnergiesOnMesh(model, AffordableMesh(model, {240, 24, 12}));
  bottoms = energies.rowwise().minCoeff();
  tops = energies.rowwise().maxCoeff();
}

double LargestInteraction(const Model& model, const std::vector<bool>& among) {
  const auto counts = [&](const Site& site) { return among.empty() || among[site.orbital]; };
  double largest = 0;
  for (const VertexEntry& entry : model.vertex) {
    if (std::ranges::all_of(entry.sites, counts))
      largest = std::max(largest, std::abs(entry.value));
  }
  return largest;
}

FermiBands FermiBands::Of(const Model& model, const BandEdges& edges, double mu) {
  const FermiBands free(edges, mu, 0);
  if (FermiBands(edges, mu, LargestInteraction(model)).width == free.width) return free;
  return {edges, mu, LargestInteraction(model, ActiveOrbitals(model, free))};
}

FermiBands::FermiBands(const BandEdges& edges, double mu, double interaction) {
  const Eigen::VectorXd& bottoms = edges.bottoms;
  const Eigen::VectorXd& tops = edges.tops;
  const int count = static_cast<int>(tops.size());
  const Eigen::ArrayXd distances = (bottoms.array() - mu).max(mu - tops.array()).max(0);
  const double nearest = distances.minCoeff(&first);
  last = first;
  const double noise = 1e-9 * (tops[count - 1] - bottoms[0]);
  const auto joins = [&](int band, double gap) {
    const double own = tops[last] - bottoms[first];
    const bool is_across_mu = band < first ? mu < bottoms[first] : mu > tops[last];
    const bool is_beside_mu = is_across_mu && distances[band] <= 10 * nearest;
    const bool is_in_reach = own < interaction / 2 && gap < 10 * interaction;
    return gap <= own / 4 || is_beside_mu || is_in_reach ||
           own <= std::max(interaction / 100, noise);
  };
  while (last - first + 1 < count) {
    const double below = first > 0 ? bottoms[first] - tops[first - 1] : INFINITY;
    const double above = last + 1 < count ? bottoms[last + 1] - tops[last] : INFINITY;
    const bool lower_joins = first > 0 && joins(first - 1, below);
    const bool upper_joins = last + 1 < count && joins(last + 1, above);
    if (!lower_joins && !upper_joins) break;
    if (lower_joins && (!upper_joins || below < above)) {
      --first;
    } else {
      ++last;
    }
  }
  // The nudge rounds a tie upwards in any units.
  width = RoundToDigits((tops[last] - bottoms[first]) * (1 + 1e-9), 2);
}

std::vector<bool> ActiveOrbitals(const Model& model, const FermiBands& bands) {
  constexpr int kPoints = 12;
  constexpr double kLeastWeight = 0.02;
  const int size = model.lattice.size();
  const int count = bands.last - bands.first + 1;
  std::vector<bool> all(size, true);
  if (count == size) return all;
  Eigen::VectorXd weights = Eigen::VectorXd::Zero(size);
  for (const Eigen::Vector3d& k : GenericWaveVectors(model.lattice.dimension, kPoints)) {
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(model.Hamiltonian(k));
    weights +=
        Converged(solver).eigenvectors().middleCols(bands.first, count).rowwise().squaredNorm();
  }
  std::vector<bool> active(size);
  for (int a = 0; a < size; ++a) {
    const int up = a - a % model.spins();
    active[a] = weights.segment(up, model.spins()).maxCoeff() >= kLeastWeight * weights.maxCoeff();
  }
  // A band may owe its whole width to orbitals in which it has little weight.
  for (const auto& [cell, hopping] : model.hoppings) {
    for (int i = 0; cell != Cell{} && i < hopping.size(); ++i) {
      if (active[i % size] && active[i / size] && std::abs(hopping(i)) > bands.width / 50) {
        return active;
      }
    }
  }
  return all;
}

Eigen::VectorXd WeightsAtFermiLevel(const Model& model, const FermiBands& bands, double mu) {
  const int size = model.lattice.size();
  const Mesh mesh = AffordableMesh(model, {240, 24, 12});
  // In a gap, the window reaches from its edges.
  const double gap = (EnergiesOnMesh(model, mesh).array() - mu).abs().minCoeff();
  const double window = bands.width / 50;
  Eigen::MatrixXd by_point(size, mesh.size());
  const auto weigh = [&](int point) {
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(
        model.Hamiltonian(mesh.Fraction(mesh.Point(point))));
    const Eigen::ArrayXd distances =
        ((Converged(solver).eigenvalues().array() - mu).abs() - gap) / window;
    by_point.col(point) =
        solver.eigenvectors().cwiseAbs2() * (-distances.square() / 2).exp().matrix();
  };
  tbb::parallel_for(0, mesh.size(), Polling(weigh));
  Eigen::VectorXd weights = by_point.rowwise().sum();
  for (const Operation& operation :
       FindSymmetry({model.lattice, model.spin_orbit, model.hoppings})) {
    for (int i = 0; i < size * size; ++i) {
      const auto [a, b] = std::div(i, size);
      const bool is_partner = operation.unitary(i) != 0.0 || a / model.spins() == b / model.spins();
      if (is_partner) weights[a] = weights[b] = std::max(weights[a], weights[b]);
    }
  }
  return weights;
}

std::vector<Eigen::Vector3d> GenericWaveVectors(int dimension, int count) {
  // Powers of the root of x^4 = x + 1 fill a cube evenly.
  const Eigen::Array3d step(0.8191725134, 0.6710436067, 0.5497004779);
  std::vector<Eigen::Vector3d> points;
  for (int i = 1; i <= count; ++i) {
    Eigen::Vector3d& k = points.emplace_back(i * step - (i * step).round());
    k.tail(3 - dimension).setZero();
  }
  return points;
}

}  // namespace frg
