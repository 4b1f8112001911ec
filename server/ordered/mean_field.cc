#include "server/ordered/mean_field.h"

#include <Eigen/LU>
#include <map>
#include <numbers>
#include <tuple>
#include <unsupported/Eigen/KroneckerProduct>

#include "server/orders/spin.h"
#include "server/system/bands.h"

namespace frg::ordered {
namespace {

using orders::Wave;

template <typename Test>
bool AnyWave(const std::vector<Operator>& operators, const Test& test) {
  return std::ranges::any_of(operators,
                             [&](const Operator& each) { return std::ranges::any_of(each, test); });
}

bool HasPairs(const std::vector<Operator>& operators) {
  return AnyWave(operators, [](const Wave& wave) { return wave.is_pair; });
}

bool HasSpin(const Model& model, const Twist& twist, const std::vector<Operator>& operators) {
  const auto acts_on_spin = [](const Wave& wave) {
    return orders::SpinParts::Of(wave).weights[0] < 1 - 1e-9;
  };
  return model.spin_orbit || twist.by_spin[0] != twist.by_spin[1] ||
         AnyWave(operators, acts_on_spin);
}

Supercell CellOf(const Twist& twist, const std::vector<Operator>& operators) {
  std::vector<Eigen::Vector3d> wave_vectors;
  for (const Operator& each : operators) {
    for (const Wave& wave : each) wave_vectors.push_back(twist.Apply(wave).q);
  }
  return Supercell(wave_vectors);
}

int OrbitalsOf(const Model& model) { return model.lattice.size() / model.spins(); }

// By column, row and cell, which is the order in which the kernels want them.
using Entries = std::map<std::tuple<int, int, Cell>, Complex>;

// The lower triangle of [[M, Delta], [-Delta*, -M*]] between electrons and holes.
Entries EntriesOf(const MeanField& field, const Operator& waves) {
  const int orbitals = OrbitalsOf(field.model());
  const int electrons = 2 * orbitals * field.cell().size();
  std::vector<int> rows(2 * electrons, -1);
  for (int i = 0; const auto& [cell, orbital, spin, is_hole] : field.rows()) {
    rows[(is_hole ? electrons : 0) + 2 * (cell * orbitals + orbital) + spin] = i++;
  }
  Entries entries;
  for (const Wave& wave : waves) {
    const Wave twisted = field.twist().Apply(wave);
    const int across = wave.is_pair ? electrons : 0;
    const double noise = 1e-9 * std::sqrt(wave.Weight());
    field.cell().Unfold(twisted, [&](const Bond& bond, Complex value) {
      const auto add = [&](int row, int column, Complex x) {
        if (column >= 0 && row >= column) entries[{column, row, bond.cell}] += x;
      };
      if (std::abs(value) <= noise) return;
      add(rows[bond.from], rows[bond.to + across], value);
      add(rows[bond.from + electrons], rows[bond.to + electrons - across], -std::conj(value));
    });
  }
  return entries;
}

}  // namespace

Wave WithSpin(const Wave& wave, const Eigen::MatrixXcd& spin) {
  return wave.Mapped([&](const Eigen::MatrixXcd& matrix) -> Eigen::MatrixXcd {
    return Eigen::kroneckerProduct(matrix, spin);
  });
}

Wave Twist::Apply(const Wave& wave) const {
  const double sign = wave.is_pair ? -1 : 1;
  Wave twisted = wave;
  double largest = 0;
  for (auto& [cell, matrix] : twisted.parts[0]) {
    for (int column = 0; column < matrix.cols(); ++column) {
      const Eigen::Vector3d kappa = sign * by_spin.at(column % 2);
      matrix.col(column) *= PhaseFactor(kappa.dot(cell.vector()));
      for (int row = 0; row < matrix.rows(); ++row) {
        if (std::norm(matrix(row, column)) <= largest) continue;
        largest = std::norm(matrix(row, column));
        twisted.q = wave.q - by_spin.at(row % 2) + kappa;
      }
    }
  }
  return twisted;
}

int MeanField::CountRows(const Model& model, const Twist& twist,
                         const std::vector<Operator>& operators) {
  return CellOf(twist, operators).size() * OrbitalsOf(model) * (HasPairs(operators) ? 2 : 1) *
         (HasSpin(model, twist, operators) ? 2 : 1);
}

MeanField::MeanField(const Model& model, double mu, const Twist& twist,
                     const std::vector<Operator>& operators)
    : model_(model),
      twist_(twist),
      cell_(CellOf(twist, operators)),
      has_spin_(HasSpin(model, twist, operators)),
      has_pairs_(HasPairs(operators)) {
  const int orbitals = OrbitalsOf(model);
  const int electrons = 2 * orbitals * cell_.size();
  for (int i = 0; i < (has_pairs_ ? 2 : 1) * electrons; ++i) {
    const Row row{i % electrons / 2 / orbitals, i / 2 % orbitals, i % 2, i >= electrons};
    if (has_spin_ || row.spin == (row.is_hole ? 1 : 0)) rows_.push_back(row);
  }
  series_.size = static_cast<int>(rows_.size());
  level_weight_ = 2.0 * orbitals / series_.size;
  velocities_ = 2 * std::numbers::pi * cell_.vectors().cast<double>().inverse().cwiseAbs() *
                LargestVelocities(model);
  Tabulate(mu, operators);
}

void MeanField::Tabulate(double mu, const std::vector<Operator>& operators) {
  const int spinors = 2 * OrbitalsOf(model_);
  std::vector<Entries> varying;
  varying.reserve(operators.size() + 1);
  for (const Operator& each : operators) varying.push_back(EntriesOf(*this, each));
  varying.push_back(
      EntriesOf(*this, {{.parts = {{{Cell{}, -Eigen::MatrixXcd::Identity(spinors, spinors)}}}}}));
  const int copies = 2 / model_.spins();
  const Entries hoppings = EntriesOf(
      *this, {WithSpin({.parts = {model_.hoppings}}, Eigen::MatrixXcd::Identity(copies, copies))});

  // Terms that vary come first. Among them are those that a spin's moment needs.
  Entries first;
  for (const Entries& each : varying) first.insert(each.begin(), each.end());
  for (int row = 0; has_spin_ && row < series_.size; row += 2) first[{row, row + 1, Cell{}}];
  series_.varying = static_cast<int>(first.size());
  std::map<Entries::key_type, int> numbers;
  std::map<Cell, int> cells;
  for (const Entries* entries : {&std::as_const(first), &hoppings}) {
    for (const auto& [key, value] : *entries) {
      if (!numbers.emplace(key, numbers.size()).second) continue;
      const auto& [column, row, cell] = key;
      const auto [known, is_new] = cells.emplace(cell, cells.size());
      if (is_new) series_.cells.push_back(cell);
      for (int d = 0; d < 3; ++d) series_.reach[d] = std::max(series_.reach[d], std::abs(cell[d]));
      series_.terms.push_back({row, column, known->second});
    }
  }
  operators_.setZero(series_.varying, std::ssize(varying));
  for (int i = 0; i < std::ssize(varying); ++i) {
    for (const auto& [key, value] : varying[i]) operators_(numbers.at(key), i) = value;
  }
  normal_.setZero(std::ssize(series_.terms));
  for (const auto& [key, value] : hoppings) normal_[numbers.at(key)] = value;
  normal_.head(series_.varying) += mu * operators_.col(count());
}

Hamiltonian MeanField::At(const Eigen::VectorXd& phi) const {
  Hamiltonian hamiltonian{series_, normal_};
  for (Eigen::Index i = 0; i < phi.size(); ++i) {
    hamiltonian.values.head(series_.varying) += phi[i] * operators_.col(i);
  }
  return hamiltonian;
}

Eigen::VectorXd MeanField::Gradient(const Hamiltonian::Potential& potential,
                                    Eigen::Index size) const {
  return Eigen::VectorXd::NullaryExpr(size, [&](Eigen::Index i) {
    return level_weight_ * potential.slopes.cwiseProduct(operators_.col(i)).sum().real();
  });
}

Eigen::Vector3d MeanField::Unfolded(const Eigen::Vector3d& k, int spin) const {
  return cell_.vectors().cast<double>().transpose().inverse() * k + twist_.by_spin.at(spin);
}

Eigen::Vector3d MeanField::Folded(const Eigen::Vector3d& k, int spin) const {
  return cell_.vectors().cast<double>().transpose() * (k - twist_.by_spin.at(spin));
}

}  // namespace frg::ordered
