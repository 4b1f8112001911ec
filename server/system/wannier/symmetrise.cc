#include "server/system/wannier/symmetrise.h"

#include <Eigen/Eigenvalues>
#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <set>

#include "absl/types/span.h"
#include "common/eigensolver.h"
#include "common/stop.h"
#include "server/system/fermi_bands.h"
#include "server/system/wannier/cutoff.h"
#include "server/system/wannier/functions.h"
#include "server/system/wannier/phases.h"

namespace frg {
namespace {

// How far the operation is from keeping H, at one wave vector.
double DefectOf(const Operation& g, const Model& model) {
  const Eigen::Vector3d k = GenericWaveVectors(model.lattice.dimension, 1)[0];
  const Eigen::Vector3d image = g.OnWaveVectors().cast<double>() * k;
  Eigen::MatrixXcd moved = g.unitary;
  for (int a = 0; a < moved.cols(); ++a)
    moved.col(a) *= PhaseFactor(-image.dot(g.shifts[a].vector()));
  Eigen::MatrixXcd before = model.Hamiltonian(k);
  if (g.antiunitary) before = before.conjugate();
  return (moved * before - model.Hamiltonian(image) * moved).norm();
}

// Rough hoppings give a rough U, under which an interaction would lose its symmetry. Orbitals of
// the usual shapes mix by square roots of sixteenths, so this takes those if they fit about as
// well.
bool MakeExact(Operation& g, const Model& model) {
  const auto nearest = [](double x) {
    return std::copysign(std::sqrt(std::round(16 * x * x)) / 4, x);
  };
  Operation exact = g;
  for (Complex& z : exact.unitary.reshaped()) z = {nearest(z.real()), nearest(z.imag())};
  const double noise = 1e-5 * LargestHopping(model.hoppings);
  if (!exact.unitary.isUnitary(1e-12) || DefectOf(exact, model) > 3 * DefectOf(g, model) + noise)
    return false;
  g = std::move(exact);
  return true;
}

ByCell Averaged(const ByCell& hoppings, const std::vector<Operation>& group) {
  struct Image {
    int orbital;
    Complex weight;
  };
  const int size = static_cast<int>(group[0].unitary.rows());
  ByCell mean;
  for (const Operation& g : group) {
    PollStop();
    std::vector<std::vector<Image>> images(size);
    for (int i = 0; i < size * size; ++i) {
      if (g.unitary(i) != 0.0) images[i / size].push_back({i % size, g.unitary(i)});
    }
    for (const auto& [cell, hopping] : hoppings) {
      for (int i = 0; i < hopping.size(); ++i) {
        if (hopping(i) == 0.0) continue;
        const auto [b, a] = std::div(i, size);
        const Complex value =
            (g.antiunitary ? std::conj(hopping(i)) : hopping(i)) / (1.0 * group.size());
        // U joins only orbitals of one atom, so all images lie in one cell.
        Complex* sum = &EntryOf(mean, {0, 0, g.rotation * cell + g.shifts[b] - g.shifts[a]}, size);
        for (const auto& [row, left] : images[a]) {
          for (const auto& [column, right] : images[b]) {
            sum[row + size * column] += left * value * std::conj(right);
          }
        }
      }
    }
  }
  return mean;
}

double LargestChange(const ByCell& from, const ByCell& to) {
  double square = 0;
  for (const auto& [cell, change] : Difference(to, from)) {
    square = std::max(square, change.cwiseAbs2().maxCoeff());
  }
  return std::sqrt(square);
}

// The operations form a group only up to internal symmetries, and a rough U not even so. Therefore
// one mean is not enough. Gives nothing once a hopping is further than `most` from `start`.
std::optional<Symmetrised> Settle(Model model, const ByCell& start, double roughness,
                                  bool translates, double most) {
  constexpr int kMostMeans = 50;
  constexpr int kMostSearches = 8;
  const double largest = LargestHopping(start);
  std::vector<std::vector<Operation>> groups;
  bool is_exact = false;
  double change = 0;
  for (int round = 0; round < (is_exact ? kMostMeans : kMostSearches); ++round) {
    if (!is_exact) {
      groups = {FindSymmetry(model, roughness)};
      const auto step = translates ? FindTranslation(model, roughness) : std::nullopt;
      if (step) groups.push_back({groups[0][0], *step});
      is_exact = true;
      for (std::vector<Operation>& group : groups) {
        for (Operation& g : group) is_exact &= MakeExact(g, model);
      }
    }
    const ByCell before = model.hoppings;
    for (const std::vector<Operation>& group : groups)
      model.hoppings = Averaged(model.hoppings, group);
    change = LargestChange(start, model.hoppings);
    if (change > most) return std::nullopt;
    const double step = LargestChange(before, model.hoppings) / largest;
    if (step <= 1e-10) break;
    // A fine search gives a more exact U.
    if (step <= 1e-5) roughness = std::min(roughness, 1e-4);
  }
  return Symmetrised{model.hoppings, SymmetryName(model), change};
}

bool HasUsualShapes(const Model& model) {
  for (Operation& g : OperationsToAverage(model, kExactTolerance)) {
    const Eigen::MatrixXcd found = g.unitary;
    if (!MakeExact(g, model) || !g.unitary.isApprox(found, 1e-5) || !found.imag().isZero(1e-5)) {
      return false;
    }
  }
  return model.HasRealHoppings(1e-8 * LargestHopping(model.hoppings)) ||
         !FindTimeReversal(model, kExactTolerance);
}

// Matrices on the home cell's orbitals, from the most symmetric to the least: sums of h h+ over
// all bonds, times 1, z^2, x^2 and x y of the bond. x is along the first lattice vector.
std::vector<Eigen::MatrixXcd> Moments(const Model& model) {
  const int size = model.lattice.size();
  const double unit = LargestHopping(model.hoppings);
  const Eigen::Vector3d x = model.lattice.vectors.col(0).normalized();
  const Eigen::Vector3d z = x.cross(model.lattice.vectors.col(1)).normalized();
  std::vector<Eigen::MatrixXcd> moments(4, Eigen::MatrixXcd::Zero(size, size));
  for (const auto& [cell, hopping] : model.hoppings) {
    for (int i = 0; i < size * size; ++i) {
      const auto [b, a] = std::div(i, size);
      const Eigen::Vector3d r = model.lattice.Along({a, b, cell});
      const std::array<double, 4> weights = {1, std::pow(r.dot(z), 2), std::pow(r.dot(x), 2),
                                             r.dot(x) * r.dot(z.cross(x))};
      for (int m = 0; m < 4; ++m) {
        moments[m].row(a) += weights.at(m) * hopping(i) / (unit * unit) * hopping.col(b).adjoint();
      }
    }
    // The crystal field decides between orbitals of one symmetry.
    if (cell == Cell{}) moments[0] += 3.7 / unit * hopping;
  }
  return moments;
}

// Turns the columns of `basis` into eigenvectors of the first moment, and its degenerate ones into
// those of the next.
void SplitBy(absl::Span<const Eigen::MatrixXcd> moments, Eigen::MatrixXcd& basis) {
  constexpr double kDegenerate = 1e-5;
  if (moments.empty() || basis.cols() == 1) return;
  const Eigen::MatrixXcd back = basis.adjoint();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(
      Eigen::MatrixXcd(back * Eigen::MatrixXcd(moments[0] * basis)));
  basis = Eigen::MatrixXcd(basis * Converged(solver).eigenvectors());
  for (Eigen::Index first = 0, end = 1; first < basis.cols(); first = end++) {
    while (end < basis.cols() &&
           solver.eigenvalues()[end] - solver.eigenvalues()[first] < kDegenerate)
      ++end;
    Eigen::MatrixXcd level = basis.middleCols(first, end - first);
    SplitBy(moments.subspan(1), level);
    basis.middleCols(first, end - first) = level;
  }
}

}  // namespace

double WithoutNoise(double x, double largest) {
  const double step = std::pow(10, std::floor(std::log10(std::max(largest, 1e-20))) - 9);
  return std::round(x / step) * step + 0.0;
}

Symmetrising Symmetrise(const Model& model, double tolerance) {
  Symmetrising found{{model.hoppings, SymmetryName(model)}};
  if (tolerance == 0) return found;
  const double most = std::max(tolerance, 0.1 * StrongestBond(model));
  Model exact = model;
  for (double roughness : {5e-2, 1e-2, 3e-3, 1e-3, 1e-4}) {
    std::optional<Symmetrised> settled =
        Settle(exact, model.hoppings, roughness, /*translates=*/false, most);
    if (!settled || settled->change > tolerance) {
      if (!found.near_miss) found.near_miss = std::move(settled);
      continue;
    }
    found.result = *std::move(settled);
    exact.hoppings = found.result.hoppings;
    // A translation by a part of the cell comes second, so that it cannot spoil the rest.
    if (FindTranslation(exact, roughness)) {
      found.result = Settle(exact, model.hoppings, roughness, /*translates=*/true, tolerance)
                         .value_or(found.result);
      exact.hoppings = found.result.hoppings;
    }
    break;
  }
  if (!found.near_miss)
    found.near_miss = Settle(exact, model.hoppings, 0.1, /*translates=*/false, most);
  if (found.near_miss &&
      (found.near_miss->group == found.result.group || found.near_miss->change <= tolerance))
    found.near_miss.reset();
  return found;
}

std::vector<Operation> OperationsToAverage(const Model& model, double roughness) {
  std::vector<Operation> operations = FindSymmetry(model, roughness);
  if (std::optional<Operation> step = FindTranslation(model, roughness)) {
    operations.push_back(*std::move(step));
  }
  return operations;
}

bool OnlyPermute(const std::vector<Operation>& operations) {
  return std::ranges::all_of(operations, [](const Operation& g) {
    return g.unitary.cwiseAbs2().colwise().maxCoeff().minCoeff() > 0.999;
  });
}

std::optional<Eigen::MatrixXcd> AdaptedOrbitals(const Model& model,
                                                const std::vector<int>& labels) {
  if (model.spin_orbit || HasUsualShapes(model)) return std::nullopt;
  const int size = model.lattice.size();
  const std::vector<Eigen::MatrixXcd> moments = Moments(model);
  Eigen::MatrixXcd adapted = Eigen::MatrixXcd::Zero(size, size);
  for (int label : std::set(labels.begin(), labels.end())) {
    Eigen::MatrixXcd basis = Eigen::MatrixXcd::Zero(size, std::ranges::count(labels, label));
    for (int a = 0, column = 0; a < size; ++a) {
      if (labels[a] == label) basis(a, column++) = 1;
    }
    SplitBy(moments, basis);
    Eigen::MatrixXd likeness = basis.cwiseAbs2();
    for (int a = 0; a < size; ++a) {
      if (labels[a] != label) likeness.row(a).setConstant(-1);
    }
    for (int left = static_cast<int>(basis.cols()); left > 0; --left) {
      int a = 0;
      int column = 0;
      likeness.maxCoeff(&a, &column);
      adapted.col(a) = basis.col(column) * std::polar(1.0, -std::arg(basis(a, column)));
      likeness.row(a).setConstant(-1);
      likeness.col(column).setConstant(-1);
    }
  }
  Model turned{model.lattice, false, InBasis(model.hoppings, adapted)};
  const Eigen::VectorXcd phases = RealPhases(turned.hoppings, 1);
  turned.hoppings = Rephased(turned.hoppings, phases);
  turned.hoppings = Settle(turned, turned.hoppings, 1e-2, /*translates=*/true, INFINITY)->hoppings;
  if (!HasUsualShapes(turned)) return std::nullopt;
  return adapted * phases.asDiagonal();
}

ByCell Difference(ByCell to, const ByCell& from) {
  for (const auto& [cell, hopping] : from) {
    to.try_emplace(cell, Eigen::MatrixXcd::Zero(hopping.rows(), hopping.cols())).first->second -=
        hopping;
  }
  return to;
}

}  // namespace frg
