#include "server/system/wannier/crpa.h"

#include <algorithm>
#include <optional>

#include "common/status.h"
#include "common/stop.h"
#include "server/system/limits.h"

namespace frg {
namespace {

// An operation on spinors is one on orbitals times a turn of the spin, of which V knows nothing.
std::optional<Operation> OnOrbitals(const Operation& operation, int orbitals) {
  if (operation.unitary.rows() == orbitals) return operation;
  int row = 0;
  int column = 0;
  operation.unitary.cwiseAbs2().maxCoeff(&row, &column);
  const Eigen::Matrix2cd turn = operation.unitary.block<2, 2>(row - row % 2, column - column % 2);
  Operation result{operation.rotation, operation.translation, operation.antiunitary,
                   Eigen::MatrixXcd(orbitals, orbitals)};
  for (int a = 0; a < orbitals; ++a) {
    result.shifts.push_back(operation.shifts[2 * a]);
    for (int b = 0; b < orbitals; ++b) {
      result.unitary(b, a) =
          turn.conjugate().cwiseProduct(operation.unitary.block<2, 2>(2 * b, 2 * a)).sum() /
          (std::sqrt(2) * turn.norm());
    }
  }
  return result.unitary.isUnitary(1e-6) ? std::optional(result) : std::nullopt;
}

}  // namespace

SparseVertex::SparseVertex(const Lattice& lattice, const ByCell& u, const ByCell& j, double reach)
    : orbitals_(lattice.size()) {
  for (const ByCell* matrices : {&u, &j}) {
    for (const auto& [cell, matrix] : *matrices) {
      for (int i = 0; i < matrix.size(); ++i) {
        const Site a{i % orbitals_, {}};
        const Site b{i / orbitals_, cell};
        if (lattice.Length({a.orbital, b.orbital, cell}) > reach + kRangeMargin) continue;
        if (std::ranges::max(cell) > kMaxCell || std::ranges::min(cell) < -kMaxCell) {
          Refuse("an interaction may reach at most ", kMaxCell, " cells");
        }
        if (matrices == &u) terms_.emplace_back(KeyOf({a, b, a, b}), matrix(i));
        // J_aa(0) only repeats U_aa(0).
        if (matrices == &u || a == b) continue;
        terms_.emplace_back(KeyOf({a, b, b, a}), matrix(i));
        terms_.emplace_back(KeyOf({a, a, b, b}), matrix(i));
      }
    }
  }
  terms_ = Merged(std::move(terms_));
}

SparseVertex::Key SparseVertex::KeyOf(const std::array<Site, 4>& sites) {
  Key key{};
  for (int leg = 0; leg < 4; ++leg) {
    key[4 * leg] = static_cast<int8_t>(sites[leg].orbital);
    for (int i = 0; i < 3; ++i) key[4 * leg + 1 + i] = static_cast<int8_t>(sites[leg].cell[i]);
  }
  return key;
}

std::array<Site, 4> SparseVertex::SitesOf(const Key& key) {
  std::array<Site, 4> sites{};
  for (int leg = 0; leg < 4; ++leg) {
    sites[leg] = {key[4 * leg], {{key[4 * leg + 1], key[4 * leg + 2], key[4 * leg + 3]}}};
  }
  return sites;
}

// The sort is stable, so that rounding is the same everywhere.
SparseVertex::Terms SparseVertex::Merged(Terms terms) {
  PollStop();
  std::ranges::stable_sort(terms, {}, &Terms::value_type::first);
  Terms sums;
  for (const auto& [key, value] : terms) {
    if (sums.empty() || sums.back().first != key) sums.emplace_back(key, 0);
    sums.back().second += value;
  }
  std::erase_if(sums, [](const auto& term) { return std::norm(term.second) < 1e-28; });
  if (sums.size() > size_t{8} * kMaxTerms) {
    Refuse("the interaction has too many entries; give it a shorter reach");
  }
  return sums;
}

// One leg after the other, which takes 4 n terms for each entry in place of n^4.
SparseVertex::Terms SparseVertex::Image(const Operation& operation) const {
  Terms terms;
  for (const auto& [key, value] : terms_) {
    std::array<Site, 4> sites = SitesOf(key);
    for (Site& site : sites)
      site.cell = operation.rotation * site.cell + operation.shifts[site.orbital];
    terms.emplace_back(KeyOf(FromHomeCell(sites)),
                       operation.antiunitary ? std::conj(value) : value);
  }
  for (int leg = 0; leg < 4; ++leg) {
    Terms mixed;
    for (auto [key, value] : terms) {
      const int source = static_cast<uint8_t>(key[4 * leg]);
      for (int a = 0; a < orbitals_; ++a) {
        const Complex weight = operation.unitary(a, source);
        if (std::norm(weight) < 1e-16) continue;
        key[4 * leg] = static_cast<int8_t>(a);
        mixed.emplace_back(key, value * (leg < 2 ? std::conj(weight) : weight));
      }
    }
    terms = mixed.size() > terms.size() ? Merged(std::move(mixed)) : std::move(mixed);
  }
  return terms;
}

SparseVertex SparseVertex::InBasis(const Eigen::MatrixXcd& basis) const {
  SparseVertex result = *this;
  result.terms_ = Merged(Image({Eigen::Matrix3i::Identity(), Eigen::Vector3d::Zero(), false,
                                basis.adjoint(), std::vector<Cell>(orbitals_)}));
  return result;
}

// The mean of a tensor and its image, for one operation after the other, converges to the mean over
// the group that they generate.
SparseVertex SparseVertex::Averaged(const std::vector<Operation>& operations) const {
  constexpr int kMostRounds = 30;
  SparseVertex mean = *this;
  for (int round = 0; round < kMostRounds; ++round) {
    const SparseVertex before = mean;
    for (const Operation& each : operations) {
      const std::optional<Operation> operation = OnOrbitals(each, orbitals_);
      if (!operation) continue;
      Terms both = mean.Image(*operation);
      both.insert(both.end(), mean.terms_.begin(), mean.terms_.end());
      for (auto& [key, value] : both) value /= 2;
      mean.terms_ = Merged(std::move(both));
    }
    if (mean.Distance(before) <= 1e-9 * Largest()) break;
  }
  return mean;
}

std::set<int> SparseVertex::FillIn(std::set<int> lacking, const std::vector<int>& atom_of,
                                   const std::vector<Operation>& operations) {
  const auto is_within = [&](int atom, const Terms::value_type& term) {
    return std::ranges::all_of(SitesOf(term.first), [&](const Site& site) {
      return atom_of[site.orbital] == atom && site.cell == Cell{};
    });
  };
  // An atom that has been filled in serves as a source in the next round.
  for (size_t rounds = lacking.size(); rounds > 0; --rounds) {
    for (const Operation& each : operations) {
      const std::optional<Operation> operation = OnOrbitals(each, orbitals_);
      for (int a = 0; operation && a < orbitals_; ++a) {
        int image = 0;
        operation->unitary.col(a).cwiseAbs2().maxCoeff(&image);
        if (lacking.contains(atom_of[a]) || lacking.erase(atom_of[image]) == 0) continue;
        SparseVertex source = *this;
        std::erase_if(source.terms_,
                      [&](const auto& term) { return !is_within(atom_of[a], term); });
        std::erase_if(terms_, [&](const auto& term) { return is_within(atom_of[image], term); });
        std::ranges::copy(source.Image(*operation), std::back_inserter(terms_));
        terms_ = Merged(std::move(terms_));
      }
    }
  }
  return lacking;
}

double SparseVertex::Largest() const {
  double largest = 0;
  for (const auto& [key, value] : terms_) largest = std::max(largest, std::abs(value));
  return largest;
}

double SparseVertex::Distance(const SparseVertex& other) const {
  SparseVertex difference = *this;
  for (const auto& [key, value] : other.terms_) difference.terms_.emplace_back(key, -value);
  difference.terms_ = Merged(std::move(difference.terms_));
  return difference.Largest();
}

std::vector<VertexEntry> SparseVertex::Entries() const {
  std::vector<VertexEntry> entries;
  for (const auto& [key, value] : terms_) {
    const auto is_earlier = [&key = key](const auto& image) { return KeyOf(image) < key; };
    if (std::ranges::none_of(ImagesOf(SitesOf(key)), is_earlier)) {
      entries.push_back({SitesOf(key), value.real()});
    }
  }
  return entries;
}

}  // namespace frg
