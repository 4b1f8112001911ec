#include "server/solver/unity/equation/blocks.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace frg::unity {
namespace {

// The image of each bond.
using Permutation = std::vector<Component>;

const BondOperation* ReversalWithInversion(const std::vector<BondOperation>& operations) {
  for (const BondOperation& candidate : operations) {
    if (candidate.operation.antiunitary && candidate.on_wave_vectors.isIdentity()) {
      return &candidate;
    }
  }
  return nullptr;
}

std::optional<Permutation> AsPermutation(const BondOperation* operation, Pair pair) {
  if (operation == nullptr) return std::nullopt;
  Permutation permutation;
  for (const SparseVector& image : operation->images[pair]) {
    const Complex unit(std::round(image[0].weight.real()), std::round(image[0].weight.imag()));
    if (image.size() > 1 || std::abs(image[0].weight - unit) > 1e-6) return std::nullopt;
    permutation.push_back({image[0].index, unit});
  }
  return permutation;
}

Component Moved(const Permutation& permutation, Component component, bool conjugates) {
  const auto [index, weight] = permutation[component.index];
  return {index, weight * (conjugates ? std::conj(component.weight) : component.weight)};
}

bool Same(Component a, Component b) { return a.index == b.index && a.weight == b.weight; }

std::optional<Permutation> BondReversal(const BondSet& bonds,
                                        const std::vector<BondOperation>& operations, Pair pair) {
  std::optional<Permutation> reversal = pair == kParticleParticle
                                            ? AsPermutation(operations.data(), pair)
                                            : AsPermutation(TimeReversal(operations), pair);
  if (!reversal) return std::nullopt;
  for (Component& image : *reversal) {
    image = {bonds.Find(bonds[image.index].Reversed()), std::conj(image.weight)};
  }
  for (int b = 0; b < bonds.size(); ++b) {
    if (!Same(Moved(*reversal, (*reversal)[b], false), {b, 1})) return std::nullopt;
  }
  return reversal;
}

// Whether the first squares to 1 and commutes with the second, which is unitary or absent.
bool Fits(const Permutation& first, bool conjugates, const std::optional<Permutation>& second) {
  for (int b = 0; b < std::ssize(first); ++b) {
    if (!Same(Moved(first, first[b], conjugates), {b, 1})) return false;
    if (second && !Same(Moved(first, (*second)[b], conjugates), Moved(*second, first[b], false))) {
      return false;
    }
  }
  return true;
}

// factor (vector + sign times its image), normalised, and empty if that is zero.
SparseVector Combined(SparseVector vector, const Permutation& permutation, bool conjugates,
                      double sign, Complex factor) {
  for (const Component& component : SparseVector(vector)) {
    const Component image = Moved(permutation, component, conjugates);
    const auto same_bond = [&](const Component& other) { return other.index == image.index; };
    auto* found = std::find_if(vector.begin(), vector.end(), same_bond);
    if (found == vector.end()) found = &vector.emplace_back(Component{image.index, 0});
    found->weight += sign * image.weight;
  }
  double norm = 0;
  for (const Component& component : vector) norm += std::norm(component.weight);
  if (norm < 1e-9) return {};
  for (Component& component : vector) component.weight *= factor / std::sqrt(norm);
  return vector;
}

}  // namespace

const BondOperation* TimeReversal(const std::vector<BondOperation>& operations) {
  for (const BondOperation& candidate : operations) {
    const Operation& operation = candidate.operation;
    if (operation.antiunitary && operation.rotation.isIdentity() &&
        operation.translation.norm() < kLengthTolerance) {
      return &candidate;
    }
  }
  return nullptr;
}

std::vector<Block> FindBlocks(const BondSet& bonds, const std::vector<BondOperation>& operations,
                              const BondOperation* translation, Pair pair, bool spin_orbit) {
  const std::optional<Permutation> reversal = BondReversal(bonds, operations, pair);
  std::optional<Permutation> j = AsPermutation(ReversalWithInversion(operations), pair);
  if (j && !Fits(*j, true, reversal)) j.reset();
  std::optional<Permutation> step = AsPermutation(translation, pair);
  if (step && (!Fits(*step, false, reversal) || (j && !Fits(*j, true, step)))) step.reset();

  std::vector<Block> blocks;
  int entries = 0;
  for (const auto& [parity, sign] : {std::pair{1, 1}, {1, -1}, {-1, 1}, {-1, -1}}) {
    if (parity > 0 ? spin_orbit && pair == kParticleParticle : !reversal) continue;
    if (sign < 0 && !step) continue;
    Block block{.is_real = j.has_value(), .first_entry = entries};
    std::vector<bool> used(bonds.size());
    for (int b = 0; b < bonds.size(); ++b) {
      if (used[b]) continue;
      SparseVector seed = {{b, 1}};
      if (reversal) seed = Combined(seed, *reversal, false, parity, 1);
      if (step) seed = Combined(seed, *step, false, sign, 1);
      std::vector<SparseVector> vectors = {seed};
      if (j) vectors = {Combined(seed, *j, true, 1, 1), Combined(seed, *j, true, -1, {0, 1})};
      std::erase_if(vectors, [](const SparseVector& vector) { return vector.empty(); });
      // Where J keeps the seed up to a factor, both combinations are multiples of it.
      if (!vectors.empty() && vectors[0].size() == seed.size()) vectors.resize(1);
      for (const SparseVector& vector : vectors) {
        block.basis.push_back(vector);
        for (const Component& component : vector) used[component.index] = true;
      }
    }
    entries += block.entries();
    if (block.size() > 0) blocks.push_back(std::move(block));
  }
  return blocks;
}

std::vector<Eigen::Vector3d> Midpoints(const Lattice& lattice, const BondSet& bonds,
                                       const std::vector<BondOperation>& operations) {
  std::vector<Eigen::Vector3d> positions;
  const BondOperation* j = ReversalWithInversion(operations);
  for (int a = 0; a < lattice.size(); ++a) {
    positions.push_back(lattice.orbitals[a].position);
    if (j == nullptr) continue;
    int image = 0;
    j->operation.unitary.col(a).cwiseAbs().maxCoeff(&image);
    const Eigen::Vector3d inverted = j->operation.translation - lattice.orbitals[image].position -
                                     j->operation.shifts[a].vector();
    positions[a] = (positions[a] + inverted) / 2;
  }
  std::vector<Eigen::Vector3d> midpoints;
  for (const auto& [from, to, cell] : bonds.all()) {
    midpoints.emplace_back((positions[from] + positions[to] + cell.vector()) / 2);
  }
  return midpoints;
}

}  // namespace frg::unity
