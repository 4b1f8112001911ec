#include "server/orders/representation.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <optional>

#include "common/eigensolver.h"
#include "server/system/zone.h"

namespace frg::orders {
namespace {

// The lattice vector that must follow the operation so that it keeps `point`, if there is one.
std::optional<Cell> ShiftToKeep(const Operation& operation, const Eigen::Vector3d& point) {
  const Eigen::Vector3d gap =
      point - operation.rotation.cast<double>() * point - operation.translation;
  const Cell shift = Cell::Nearest(gap);
  if ((gap - shift.vector()).norm() > 5 * kLengthTolerance) return std::nullopt;
  return shift;
}

Eigen::Vector3d Origin(const Lattice& lattice, const std::vector<Operation>& operations) {
  // The candidates are the atoms, and then a mesh about the first.
  const Mesh twelfths = Mesh::Even(lattice.dimension, 12);
  const Eigen::Vector3d& first = lattice.orbitals[0].position;
  Eigen::Vector3d best = first;
  std::ptrdiff_t most = 0;
  for (int i = 0; i < lattice.size() + twelfths.size(); ++i) {
    Eigen::Vector3d point = i < lattice.size()
                                ? lattice.orbitals[i].position
                                : first + twelfths.Fraction(twelfths.Point(i - lattice.size()));
    const std::ptrdiff_t count = std::ranges::count_if(
        operations, [&](const Operation& each) { return ShiftToKeep(each, point).has_value(); });
    if (count == std::ssize(operations)) return point;
    if (count > most) best = point;
    most = std::max(most, count);
  }
  return best;
}

// A phase of U does nothing to the model, but appears twice on a pair of particles. The convention
// is that U commutes with time reversal, and this is the phase by which it does not.
Complex PairPhase(const Operation& operation, const std::vector<Operation>& symmetry) {
  const auto reversal = std::ranges::find_if(symmetry, [](const Operation& each) {
    return each.antiunitary && each.rotation.isIdentity() && IsWhole(each.translation);
  });
  if (reversal == symmetry.end()) return 1;
  const Eigen::MatrixXcd first = operation.unitary * reversal->unitary;
  const Eigen::MatrixXcd second = reversal->unitary * operation.unitary.conjugate().eval();
  const Complex overlap = second.reshaped().dot(first.reshaped());
  return std::abs(overlap) > 0.1 ? overlap / std::abs(overlap) : 1;
}

// For each real character, d chi(g) / |G|. A generic symmetric sum over classes has one eigenvalue
// for each in the regular representation, and that is a column of the projector on its eigenspace.
std::vector<Eigen::VectorXd> CharacterTable(const std::vector<Eigen::Matrix3i>& group) {
  const int size = static_cast<int>(group.size());
  Eigen::MatrixXi products(size, size);
  std::vector<int> inverses(size);
  for (int g = 0; g < size; ++g) {
    for (int h = 0; h < size; ++h) {
      const Eigen::Matrix3i product = group[g] * group[h];
      products(g, h) = static_cast<int>(std::ranges::find(group, product) - group.begin());
      if (products(g, h) == 0) inverses[g] = h;
    }
  }
  Eigen::MatrixXd sum = Eigen::MatrixXd::Zero(size, size);
  for (int g = 0; g < size; ++g) {
    int first_of_class = g;
    for (int h = 0; h < size; ++h) {
      first_of_class = std::min(first_of_class, products(products(h, g), inverses[h]));
    }
    for (int h = 0; h < size; ++h) sum(products(g, h), h) = std::cbrt(first_of_class + 2.1);
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(sum + sum.transpose());
  const Eigen::VectorXd& values = Converged(solver).eigenvalues();
  std::vector<Eigen::VectorXd> projectors;
  for (int i = size - 1; i >= 0; --i) {
    if (i + 1 == size || values[i + 1] - values[i] > 1e-9) {
      projectors.emplace_back(Eigen::VectorXd::Zero(size));
    }
    projectors.back() += solver.eigenvectors()(0, i) * solver.eigenvectors().col(i);
  }
  return projectors;
}

}  // namespace

Representation::Representation(const Lattice& lattice, const std::vector<Operation>& symmetry,
                               const Wave& wave)
    : dimension(lattice.dimension) {
  std::vector<Operation> operations = symmetry;
  std::erase_if(operations, [](const Operation& each) { return each.antiunitary; });
  const Eigen::Vector3d origin = Origin(lattice, operations);
  const double whole = wave.Weight();
  std::vector<Eigen::Matrix3i> rotations;
  std::vector<double> overlaps;
  for (const Operation& each : operations) {
    // A loose test would keep some operations and not their products.
    const Eigen::Vector3d moved = each.OnWaveVectors().cast<double>() * wave.q - wave.q;
    if (!(moved - Cell::Nearest(moved).vector()).isZero(1e-7)) continue;
    Complex overlap = wave.Overlap(wave.Moved(each)) / whole;
    overlap *= PhaseFactor(-wave.q.dot(ShiftToKeep(each, origin).value_or(Cell{}).vector()));
    if (wave.is_pair) overlap /= PairPhase(each, symmetry);
    rotations.push_back(each.rotation);
    group.push_back(CartesianRotation(lattice, each.rotation));
    overlaps.push_back(overlap.real());
  }
  const auto size = std::ssize(group);
  for (const Eigen::VectorXd& projector : CharacterTable(rotations)) {
    const double own = projector.dot(Eigen::VectorXd::Map(overlaps.data(), size));
    // Of two with the same weight, the first stays.
    if (!characters.empty() && own < weight + 0.01) continue;
    weight = own;
    // The eigenspace has the dimension d^2, or 2 for a complex pair.
    const double partners = std::ceil(std::sqrt(projector[0] * static_cast<double>(size)) - 0.01);
    const Eigen::VectorXd scaled = projector * partners / projector[0];
    characters.assign(scaled.begin(), scaled.end());
  }
  // In a little group with only two mirrors, B1 is even under the one that holds q.
  const bool along_q = !IsWhole(wave.q) && size <= 4;
  name = RepresentationName(
      group, characters,
      along_q ? Eigen::Vector3d(ReciprocalVectors(lattice) * IntoFirstZone(lattice, wave.q))
              : Eigen::Vector3d(lattice.vectors.col(0)));
}

bool Representation::IsTrivial() const {
  return std::ranges::min(characters) > 0.9 * characters[0];
}

}  // namespace frg::orders
