#include "server/system/bands.h"

#include <tbb/parallel_for.h>

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

#include "common/eigensolver.h"
#include "common/stop.h"
#include "server/numerics/find_root.h"
#include "server/system/zone.h"

namespace frg {

Eigen::VectorXd Energies(const Model& model, const Eigen::Vector3d& k) {
  PollStop();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(model.Hamiltonian(k),
                                                               Eigen::EigenvaluesOnly);
  return Converged(solver).eigenvalues();
}

RowOfZone::RowOfZone(const Model& model, Eigen::Vector3d start) : size_(model.lattice.size()) {
  const int last = model.lattice.dimension - 1;
  start[last] = 0;
  int reach = 0;
  for (const auto& [cell, hopping] : model.hoppings) reach = std::max(reach, cell[last]);
  series_.setZero(size_ * size_, 2 * reach + 1);
  for (const auto& [cell, hopping] : model.hoppings) {
    AddMultiple(PhaseFactor(start.dot(cell.vector())), hopping.data(), hopping.size(),
                &series_(0, cell[last] + reach));
  }
}

Eigen::MatrixXcd RowOfZone::At(double last) const {
  const Eigen::Index reach = series_.cols() / 2;
  const Complex step = PhaseFactor(last);
  Eigen::MatrixXcd sum = series_.col(reach).reshaped(size_, size_);
  Complex wave = 1;
  for (int x = 1; x <= reach; ++x) {
    wave *= step;
    AddMultiple(wave, &series_(0, reach + x), sum.size(), sum.data());
    AddMultiple(std::conj(wave), &series_(0, reach - x), sum.size(), sum.data());
  }
  return sum;
}

Eigen::MatrixXd EnergiesOnMesh(const Model& model, const Mesh& mesh) {
  const int size = model.lattice.size();
  const int last = model.lattice.dimension - 1;
  const int length = mesh.points[last];
  const auto reach =
      static_cast<int>(RowOfZone(model, Eigen::Vector3d::Zero()).series().cols() / 2);
  Eigen::MatrixXcd waves(2 * reach + 1, length);
  for (int x = -reach; x <= reach; ++x) {
    for (int i = 0; i < length; ++i) waves(x + reach, i) = PhaseFactor(1.0 * x * i / length);
  }
  Eigen::MatrixXd energies(size, mesh.size());
  const auto fill_row = [&](int row) {
    const RowOfZone along(model, mesh.Fraction(mesh.Point(row * length)));
    const Eigen::MatrixXcd hamiltonians = along.series() * waves;
    if (size == 1) {
      energies.middleCols(row * length, length) = hamiltonians.real();
      return;
    }
    Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(size);
    Eigen::MatrixXcd hamiltonian(size, size);
    for (int i = 0; i < length; ++i) {
      hamiltonian.reshaped() = hamiltonians.col(i);
      energies.col(row * length + i) =
          Converged(solver.compute(hamiltonian, Eigen::EigenvaluesOnly)).eigenvalues();
    }
  };
  tbb::parallel_for(0, mesh.size() / length, Polling(fill_row));
  return energies;
}

Mesh AffordableMesh(const Model& model, const std::array<int, 3>& wanted) {
  constexpr double kMostOperations = 2e7;
  const int dimension = model.lattice.dimension;
  const double affordable =
      std::pow(kMostOperations / std::pow(model.lattice.size(), 3), 1.0 / dimension);
  const int points = static_cast<int>(std::min<double>(wanted[dimension - 1], affordable));
  return Mesh::Even(dimension, std::max(12, points / 6 * 6));
}

Eigen::Vector3d LargestVelocities(const Model& model) {
  const int dimension = model.lattice.dimension;
  const Mesh mesh = Mesh::Even(dimension, 12);
  Eigen::Vector3d velocities = Eigen::Vector3d::Zero();
  for (int i = 0; i < dimension; ++i) {
    Model derivative{.lattice = model.lattice, .hoppings = model.hoppings};
    for (auto& [cell, hopping] : derivative.hoppings) hopping *= Complex(0, cell[i]);
    velocities[i] = EnergiesOnMesh(derivative, mesh).cwiseAbs().maxCoeff();
  }
  return velocities;
}

std::vector<FermiPoint> FermiSurface(const Model& model, double mu, int points) {
  const int dimension = std::min(2, model.lattice.dimension);
  const Mesh mesh = Mesh::Even(dimension, points);
  // The offset keeps a Fermi surface of high symmetry off the mesh's own points.
  const auto at = [&](Cell point) -> Eigen::Vector3d {
    const Eigen::Vector3d offset(0.37, dimension > 1 ? 0.21 : 0, 0);
    return mesh.Fraction(point) + offset / points;
  };
  std::vector<Eigen::VectorXd> energies(mesh.size());
  tbb::parallel_for(0, mesh.size(),
                    Polling([&](int i) { energies[i] = Energies(model, at(mesh.Point(i))); }));
  const double noise = 1e-12 * energies[0].cwiseAbs().maxCoeff();  // of a flat band

  std::vector<FermiPoint> surface;
  for (int band = 0; band < model.lattice.size(); ++band) {
    for (int edge = 0; edge < mesh.size() * dimension; ++edge) {
      const Cell from = mesh.Point(edge / dimension);
      Cell to = from;
      ++to[edge % dimension];
      const double begin = energies[mesh.Index(from)][band] - mu;
      const double end = energies[mesh.Index(to)][band] - mu;
      if ((begin < 0) == (end < 0) || std::abs(end - begin) <= noise) continue;
      const auto along = [&](double t) -> Eigen::Vector3d {
        return (1 - t) * at(from) + t * at(to);
      };
      const double crossing = FindRoot(0, 1, 1e-7, [&](double t) {
        return (Energies(model, along(t))[band] - mu) * (end - begin);
      });
      surface.push_back({IntoFirstZone(model.lattice, along(crossing)), band});
    }
  }
  return surface;
}

}  // namespace frg
