#include "server/system/symmetry.h"

#include <Eigen/LU>
#include <algorithm>

#include "common/memo.h"
#include "server/system/canonical.h"
#include "server/system/orbital_mixing.h"
#include "server/system/point_group.h"

namespace frg {

std::vector<Eigen::Matrix3i> LatticeRotations(const Lattice& lattice) {
  const int dimension = lattice.dimension;
  const Eigen::Matrix3d scaled = lattice.vectors / lattice.Unit();
  const Eigen::Matrix3d metric = scaled.transpose() * scaled;
  const std::vector<Cell> candidates = CellsAround(dimension, 3);

  std::vector<Eigen::Matrix3i> rotations = {Eigen::Matrix3i::Identity()};
  for (int column = 0; column < dimension; ++column) {
    std::vector<Eigen::Matrix3i> extended;
    for (Eigen::Matrix3i rotation : rotations) {
      for (Cell candidate : candidates) {
        rotation.col(column) = Eigen::Vector3i(candidate.data());
        const Eigen::Matrix3d image = scaled * rotation.cast<double>();
        const Eigen::Vector3d change = image.transpose() * image.col(column) - metric.col(column);
        const auto small = [](double x) { return std::abs(x) < kLengthTolerance; };
        if (std::all_of(change.begin(), change.begin() + column + 1, small)) {
          extended.push_back(rotation);
        }
      }
    }
    rotations = extended;
  }
  const auto rank = [&](const Eigen::Matrix3i& rotation) {
    const int trace = rotation.topLeftCorner(dimension, dimension).trace();
    return trace == dimension ? 0 : (trace == -dimension ? 1 : 2);
  };
  std::stable_sort(rotations.begin(), rotations.end(),
                   [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  return rotations;
}

namespace {

// Fills in the shifts, and sets `unitary` to 1 wherever an entry may be nonzero. Returns whether
// each atom lands on one with as many orbitals.
bool MoveAtoms(const Lattice& lattice, Operation& operation) {
  const int size = lattice.size();
  operation.unitary.setZero(size, size);
  operation.shifts.resize(size);
  for (int a = 0; a < size; ++a) {
    const Eigen::Vector3d& position = lattice.orbitals[a].position;
    const Eigen::Vector3d moved =
        operation.rotation.cast<double>() * position + operation.translation;
    int balance = 0;
    for (int b = 0; b < size; ++b) {
      if ((lattice.orbitals[b].position - position).norm() < kLengthTolerance) ++balance;
      const Eigen::Vector3d offset = moved - lattice.orbitals[b].position;
      const Cell shift = Cell::Nearest(offset);
      if ((offset - shift.vector()).norm() >= kLengthTolerance) continue;
      if (!operation.unitary.col(a).isZero() && operation.shifts[a] != shift) return false;
      operation.unitary(b, a) = 1;
      operation.shifts[a] = shift;
      --balance;
    }
    if (balance != 0) return false;
  }
  return true;
}

// The operations with that rotation which take each atom to one with as many orbitals.
std::vector<Operation> Placements(const Lattice& lattice, const Eigen::Matrix3i& rotation,
                                  bool antiunitary) {
  const std::vector<Orbital>& orbitals = lattice.orbitals;
  std::vector<Operation> placements;
  for (auto target = orbitals.begin(); target != orbitals.end(); ++target) {
    const auto same_atom = [&](const Orbital& other) { return other.position == target->position; };
    if (std::any_of(orbitals.begin(), target, same_atom)) continue;
    Operation operation{rotation, target->position - rotation.cast<double>() * orbitals[0].position,
                        antiunitary};
    if (MoveAtoms(lattice, operation)) placements.push_back(std::move(operation));
  }
  return placements;
}

std::optional<Operation> FindOperation(const Model& model, const OrbitalMixing& mixing,
                                       const Eigen::Matrix3i& rotation, bool antiunitary) {
  for (Operation& operation : Placements(model.lattice, rotation, antiunitary)) {
    if (mixing.Solve(operation)) return operation;
  }
  return std::nullopt;
}

Eigen::Matrix3i Inverse(const Eigen::Matrix3i& rotation) {
  return rotation.cast<double>().inverse().array().round().cast<int>();
}

// First `inner`, then `outer`.
Operation Compose(const Operation& outer, const Operation& inner) {
  Operation product{outer.rotation * inner.rotation,
                    outer.rotation.cast<double>() * inner.translation + outer.translation,
                    outer.antiunitary != inner.antiunitary, inner.unitary};
  if (outer.antiunitary) product.unitary = product.unitary.conjugate();
  product.unitary = Tidied(outer.unitary * product.unitary);
  for (int a = 0; a < inner.unitary.cols(); ++a) {
    int image = 0;
    inner.unitary.col(a).cwiseAbs().maxCoeff(&image);
    product.shifts.push_back(outer.rotation * inner.shifts[a] + outer.shifts[image]);
  }
  return product;
}

bool Holds(const std::vector<Operation>& group, const Eigen::Matrix3i& rotation, bool antiunitary) {
  return std::any_of(group.begin(), group.end(), [&](const Operation& member) {
    return member.rotation == rotation && member.antiunitary == antiunitary;
  });
}

std::vector<Operation> SearchGroup(const Model& model, double tolerance) {
  // Lengths that are equal only within the tolerance could generate an endless group.
  constexpr size_t kLargestGroup = 96;
  const OrbitalMixing mixing(model, tolerance);
  std::vector<Operation> group = {IdentityOperation(model.lattice)};
  std::vector<Operation> generators;
  std::vector<std::pair<Eigen::Matrix3i, bool>> inverse_failures;
  for (const Eigen::Matrix3i& rotation : LatticeRotations(model.lattice)) {
    for (bool antiunitary : {false, true}) {
      if (Holds(group, rotation, antiunitary)) continue;
      // If f is no symmetry and h is one, neither is f h.
      const auto excludes = [&](const auto& inverse) {
        return Holds(group, inverse.first * rotation, inverse.second != antiunitary);
      };
      if (tolerance > kRoughTolerance && std::ranges::any_of(inverse_failures, excludes)) continue;
      const std::optional<Operation> found = FindOperation(model, mixing, rotation, antiunitary);
      if (!found) {
        inverse_failures.emplace_back(Inverse(rotation), antiunitary);
        continue;
      }
      generators.push_back(*found);
      for (size_t i = 0; i < group.size(); ++i) {
        if (group.size() > kLargestGroup) return {group[0]};
        for (const Operation& generator : generators) {
          const bool conjugates = generator.antiunitary != group[i].antiunitary;
          if (Holds(group, generator.rotation * group[i].rotation, conjugates)) continue;
          group.push_back(Compose(generator, group[i]));
        }
      }
    }
  }
  return group;
}

// Of all that a search depends on.
std::string Fingerprint(const Model& model, double tolerance) {
  std::string bytes;
  const auto append = [&](const auto* data, size_t count) {
    bytes.append(reinterpret_cast<const char*>(data), count * sizeof(*data));
  };
  const std::array<int, 4> counts = {model.lattice.dimension, model.lattice.size(), model.spins(),
                                     static_cast<int>(model.hoppings.size())};
  append(counts.data(), counts.size());
  append(&tolerance, 1);
  append(model.lattice.vectors.data(), model.lattice.vectors.size());
  for (const Orbital& orbital : model.lattice.orbitals) append(orbital.position.data(), 3);
  for (const auto& [cell, hopping] : model.hoppings) {
    append(cell.data(), cell.size());
    append(hopping.data(), hopping.size());
  }
  for (const VertexEntry& entry : model.vertex) {
    append(entry.sites.data(), entry.sites.size());
    append(&entry.value, 1);
  }
  return Sha256(bytes);
}

}  // namespace

Eigen::Matrix3i Operation::OnWaveVectors() const {
  return (antiunitary ? -1 : 1) * Inverse(rotation).transpose();
}

Operation IdentityOperation(const Lattice& lattice) {
  return {Eigen::Matrix3i::Identity(), Eigen::Vector3d::Zero(), false,
          Eigen::MatrixXcd::Identity(lattice.size(), lattice.size()),
          std::vector<Cell>(lattice.size())};
}

std::vector<Operation> FindSymmetry(const Model& model, double tolerance) {
  Memo& memo = Memo::Shared();
  const auto search = [&] {
    const auto memory =
        memo.Borrow("a symmetry is being sought", OrbitalMixing::Bytes(model, tolerance));
    const auto group = std::make_shared<std::vector<Operation>>(SearchGroup(model, tolerance));
    const size_t size = model.lattice.size();
    const size_t each = sizeof(Operation) + size * (size * sizeof(Complex) + sizeof(Cell));
    return Memo::Sized{group, 2 * group->size() * each};
  };
  return *memo.Get<std::vector<Operation>>("symmetry " + Fingerprint(model, tolerance), search);
}

std::string GroupName(const Lattice& lattice, const std::vector<Operation>& operations) {
  PointGroup group;
  for (const Operation& g : operations) {
    if (!g.antiunitary) group.push_back(CartesianRotation(lattice, g.rotation));
  }
  return GroupName(group);
}

size_t SymmetrySearchBytes(const Model& model) {
  return OrbitalMixing::Bytes(model, kExactTolerance);
}

std::optional<Operation> FindTranslation(const Model& model, double tolerance) {
  std::vector<Operation> candidates = Placements(model.lattice, Eigen::Matrix3i::Identity(), false);
  std::erase_if(candidates, [](const Operation& each) { return IsWhole(each.translation); });
  if (candidates.empty()) return std::nullopt;
  const auto search = [&] {
    const OrbitalMixing mixing(model, tolerance);
    const auto found = std::make_shared<std::optional<Operation>>();
    for (Operation& operation : candidates) {
      if (!*found && mixing.Solve(operation)) *found = operation;
    }
    return Memo::Sized{found, sizeof(*found) + candidates[0].unitary.size() * sizeof(Complex)};
  };
  return *Memo::Shared().Get<std::optional<Operation>>(
      "translation " + Fingerprint(model, tolerance), search);
}

std::optional<Operation> FindTimeReversal(const Model& model, double tolerance) {
  Operation operation{Eigen::Matrix3i::Identity(), Eigen::Vector3d::Zero(), /*antiunitary=*/true};
  if (!MoveAtoms(model.lattice, operation)) return std::nullopt;
  return OrbitalMixing(model, tolerance).Solve(operation) ? std::optional(operation) : std::nullopt;
}

}  // namespace frg
