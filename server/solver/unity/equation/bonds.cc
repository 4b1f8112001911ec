#include "server/solver/unity/equation/bonds.h"

#include <algorithm>
#include <cstdlib>

namespace frg::unity {
namespace {

struct Move {
  int from, to;
  Complex factor;
};

// The operation's matrix between vectors over bonds, which arrive at q.
std::vector<Move> MovesOf(const BondOperation& operation, Pair pair, const Eigen::Vector3d& q) {
  std::vector<Move> moves;
  Complex phase = 1;
  for (int b = 0; b < std::ssize(operation.shifts); ++b) {
    if (b == 0 || operation.shifts[b] != operation.shifts[b - 1]) {
      phase = PhaseFactor(-q.dot(operation.shifts[b].vector()));
    }
    for (const auto& [image, weight] : operation.images[pair][b]) {
      moves.push_back({b, image, phase * weight});
    }
  }
  return moves;
}

// result += factor times the image of `vector`.
void AddImage(const std::vector<Move>& moves, bool conjugates, Complex factor,
              const Complex* vector, Complex* result) {
  for (const auto& [from, to, weight] : moves) {
    result[to] += factor * weight * (conjugates ? std::conj(vector[from]) : vector[from]);
  }
}

}  // namespace

Cell Extent(const std::vector<Bond>& bonds) {
  Cell extent{};
  for (const Bond& bond : bonds) {
    for (int i = 0; i < 3; ++i) extent[i] = std::max(extent[i], std::abs(bond.cell[i]));
  }
  return extent;
}

BondSet::BondSet(std::vector<Bond> bonds, int orbitals)
    : bonds_(std::move(bonds)),
      orbitals_(orbitals),
      extent_(Extent(bonds_)),
      box_{extent_ + extent_ + Cell{{1, 1, 1}}},
      indices_(static_cast<size_t>(orbitals) * orbitals * box_.size(), kAbsent) {
  for (int b = 0; b < size(); ++b) {
    const auto& [from, to, cell] = bonds_[b];
    indices_[(from * orbitals + to) * box_.size() + box_.Index(cell + extent_)] = b;
  }
}

int BondSet::Find(const Bond& bond) const {
  int index = bond.from * orbitals_ + bond.to;
  for (int i = 0; i < 3; ++i) {
    if (std::abs(bond.cell[i]) > extent_[i]) return kAbsent;
    index = index * box_.points[i] + bond.cell[i] + extent_[i];
  }
  return indices_[index];
}

std::array<Site, 4> BondSet::Sites(int pattern, const Entry& entry) const {
  const Bond& row = bonds_[entry.row];
  const Bond& column = bonds_[entry.column];
  const std::array<int, 4>& legs = kPatternLegs[pattern];
  std::array<Site, 4> sites{};
  sites[legs[0]] = {row.from, {}};
  sites[legs[1]] = {row.to, row.cell};
  sites[legs[2]] = {column.from, entry.cell};
  sites[legs[3]] = {column.to, entry.cell + column.cell};
  return sites;
}

std::optional<Entry> BondSet::Fit(int pattern, const std::array<Site, 4>& sites) const {
  const auto at = [&](int place) { return sites[kPatternLegs[pattern][place]]; };
  const auto between = [&](Site a, Site b) {
    return Find({a.orbital, b.orbital, b.cell - a.cell});
  };
  const Entry entry{between(at(0), at(1)), between(at(2), at(3)), at(2).cell - at(0).cell};
  if (entry.row == kAbsent || entry.column == kAbsent) return std::nullopt;
  return entry;
}

std::optional<BondOperation> BondOperation::Of(const Operation& operation, const BondSet& bonds) {
  BondOperation result{operation, operation.OnWaveVectors()};
  const Eigen::MatrixXcd& u = operation.unitary;
  for (const auto& [from, to, cell] : bonds.all()) {
    result.shifts.push_back(operation.shifts[from]);
    for (auto& images : result.images) images.emplace_back();
    const Cell moved = operation.rotation * cell + operation.shifts[to] - operation.shifts[from];
    for (int a = 0; a < u.rows(); ++a) {
      for (int b = 0; u(a, from) != 0.0 && b < u.rows(); ++b) {
        if (u(b, to) == 0.0) continue;
        const int image = bonds.Find({a, b, moved});
        if (image == BondSet::kAbsent) return std::nullopt;
        result.images[kParticleParticle].back().push_back({image, u(a, from) * u(b, to)});
        result.images[kParticleHole].back().push_back({image, u(a, from) * std::conj(u(b, to))});
      }
    }
  }
  return result;
}

Eigen::MatrixXcd BondOperation::Apply(Pair pair, const Eigen::Vector3d& q,
                                      const Eigen::MatrixXcd& vectors) const {
  const std::vector<Move> moves = MovesOf(*this, pair, q);
  Eigen::MatrixXcd result = Eigen::MatrixXcd::Zero(vectors.rows(), vectors.cols());
  for (int j = 0; j < vectors.cols(); ++j) {
    AddImage(moves, operation.antiunitary, 1, vectors.col(j).data(), result.col(j).data());
  }
  return result;
}

Eigen::MatrixXcd BondOperation::Transform(Pair pair, const Eigen::Vector3d& q,
                                          const Eigen::MatrixXcd& matrix) const {
  const std::vector<Move> moves = MovesOf(*this, pair, q);
  Eigen::MatrixXcd result = Eigen::MatrixXcd::Zero(matrix.rows(), matrix.cols());
  for (const auto& [from, to, factor] : moves) {
    AddImage(moves, operation.antiunitary, std::conj(factor), matrix.col(from).data(),
             result.col(to).data());
  }
  return result;
}

}  // namespace frg::unity
