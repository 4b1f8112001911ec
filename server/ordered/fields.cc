#include "server/ordered/fields.h"

#include <Eigen/LU>
#include <numbers>
#include <set>
#include <unsupported/Eigen/KroneckerProduct>

#include "common/stop.h"
#include "server/system/bands.h"
#include "server/system/zone.h"

namespace frg::ordered {
namespace {

using orders::SoftMultiplet;
using orders::Wave;

bool HasPairs(const std::vector<SoftMultiplet>& multiplets) {
  return std::ranges::any_of(multiplets, [](const auto& each) { return each.arms[0].is_pair; });
}

bool HasOnlySinglets(const Model& model, const std::vector<SoftMultiplet>& multiplets) {
  return !model.spin_orbit && std::ranges::all_of(multiplets, [](const SoftMultiplet& each) {
    return each.arms[0].is_pair && !each.has_spin;
  });
}

// The matrices in spin that go with a mode. With spin-orbit coupling it has its spin already.
std::vector<Eigen::MatrixXcd> SpinFactors(const Model& model, const SoftMultiplet& multiplet) {
  if (model.spin_orbit) return {Eigen::MatrixXcd::Ones(1, 1)};
  // A pair has a further factor i sigma_y.
  const Eigen::Matrix2cd base = multiplet.arms[0].is_pair ? Complex(0, 1) * Pauli(2) : Pauli(0);
  if (!multiplet.has_spin) return {base};
  return {Pauli(1) * base, Pauli(2) * base, Pauli(3) * base};
}

Wave WithSpin(const Wave& wave, const Eigen::MatrixXcd& factor) {
  return wave.Mapped([&](const Eigen::MatrixXcd& matrix) -> Eigen::MatrixXcd {
    return Eigen::kroneckerProduct(matrix, factor);
  });
}

Wave Times(double factor, const Wave& wave) {
  return wave.Mapped([&](const Eigen::MatrixXcd& m) -> Eigen::MatrixXcd { return factor * m; });
}

void AddWave(Complex factor, const Wave& term, Wave& sum) {
  for (const auto& [cell, matrix] : term.parts[0])
    orders::AddTo(sum.parts[0], cell, factor * matrix);
}

// The part of a wave at q = 0 that makes a Hermitian operator: pairs are antisymmetric.
Wave Physical(Wave wave) {
  const Wave reversed = wave.Reversed();
  if (wave.is_pair) {
    AddWave(-1, reversed, wave);
  } else {
    AddWave(1, reversed.Mapped([](const auto& m) -> Eigen::MatrixXcd { return m.conjugate(); }),
            wave);
  }
  return wave;
}

// An orthonormal basis of what real combinations of `waves` span, leaving out their noise.
std::vector<Wave> RealBasis(std::vector<Wave> waves) {
  const auto largest = [&] { return std::ranges::max(waves, {}, &Wave::Weight); };
  const double noise = 1e-3 * largest().Weight();
  std::vector<Wave> basis;
  for (Wave next = largest(); next.Weight() > noise; next = largest()) {
    PollStop();
    const Wave& unit = basis.emplace_back(Times(1 / std::sqrt(next.Weight()), next));
    for (Wave& wave : waves) AddWave(-unit.Overlap(wave).real(), unit, wave);
  }
  return basis;
}

std::vector<Field> FieldsOf(const Model& model, const Supercell& cell,
                            const std::vector<SoftMultiplet>& multiplets) {
  const double norm = std::sqrt(2.0 * cell.size());
  std::vector<Field> fields;
  for (int m = 0; m < std::ssize(multiplets); ++m) {
    const std::vector<Wave>& arms = multiplets[m].arms;
    for (int a = 0; a < std::ssize(arms); ++a) {
      const auto is_opposite = [&](const Wave& other) { return IsWhole(other.q + arms[a].q); };
      if (!arms[a].is_pair && std::any_of(arms.begin(), arms.begin() + a, is_opposite)) continue;
      for (const Eigen::MatrixXcd& spin : SpinFactors(model, multiplets[m])) {
        std::vector<Wave> waves;
        for (const Complex phase : {Complex(1), Complex(0, 1)}) {
          for (const orders::Amplitudes& mode : WithSpin(arms[a], phase * spin).parts) {
            waves.push_back(
                Physical({.is_pair = arms[a].is_pair, .parts = {cell.Unfold(mode, arms[a].q)}}));
          }
        }
        for (const Wave& unit : RealBasis(std::move(waves))) {
          fields.push_back({m, a, multiplets[m].stiffness, Times(norm, unit)});
        }
      }
    }
  }
  return fields;
}

// [[M, Delta], [-Delta*, -M*]] between electrons and holes, of which `rows` are kept.
Series::Terms InNambuSpace(const Wave& wave, const Series& series, const std::vector<int>& rows) {
  Series::Terms terms = Series::Terms::Zero(series.size * series.size, std::ssize(series.cells));
  for (const auto& [cell, matrix] : wave.parts[0]) {
    const Eigen::Index n = matrix.rows();
    Eigen::MatrixXcd whole = Eigen::MatrixXcd::Zero(2 * n, 2 * n);
    whole.block(0, wave.is_pair ? n : 0, n, n) = matrix;
    whole.block(n, wave.is_pair ? 0 : n, n, n) = -matrix.conjugate();
    const Eigen::MatrixXcd kept = whole(rows, rows);
    terms.col(std::ranges::find(series.cells, cell) - series.cells.begin()) = kept.reshaped();
  }
  return terms;
}

}  // namespace

Eigen::VectorXcd Series::Phases(const Eigen::Vector3d& k) const {
  Eigen::VectorXcd phases(cells.size());
  for (Eigen::Index i = 0; i < phases.size(); ++i)
    phases[i] = PhaseFactor(k.dot(cells[i].vector()));
  return phases;
}

Eigen::MatrixXcd Series::At(const Terms& terms, const Eigen::VectorXcd& phases) const {
  Eigen::MatrixXcd sum = Eigen::MatrixXcd::Zero(size, size);
  for (Eigen::Index i = 0; i < phases.size(); ++i) {
    AddMultiple(phases[i], terms.col(i).data(), sum.size(), sum.data());
  }
  return sum;
}

Supercell CellOf(const std::vector<SoftMultiplet>& multiplets) {
  std::vector<Eigen::Vector3d> wave_vectors;
  for (const SoftMultiplet& multiplet : multiplets) {
    for (const Wave& arm : multiplet.arms) wave_vectors.push_back(arm.q);
  }
  return Supercell(wave_vectors);
}

int MeanField::RowsPerCell(const Model& model, const std::vector<SoftMultiplet>& multiplets) {
  const int electrons = model.lattice.size() * 2 / model.spins();
  return HasPairs(multiplets) && !HasOnlySinglets(model, multiplets) ? 2 * electrons : electrons;
}

MeanField::MeanField(const Model& model, double mu, const std::vector<SoftMultiplet>& multiplets)
    : dimension(model.lattice.dimension),
      cell(CellOf(multiplets)),
      fields(FieldsOf(model, cell, multiplets)) {
  const int electrons = cell.size() * model.lattice.size() * 2 / model.spins();
  series.size = cell.size() * RowsPerCell(model, multiplets);
  level_weight = 1.0 * electrons / series.size / cell.size();
  std::vector<int> rows(series.size);
  for (int i = 0; i < series.size; ++i) {
    const bool is_down_hole = i % 2 == 1 && HasOnlySinglets(model, multiplets);
    rows[i] = is_down_hole ? electrons + i : i;
  }

  const Wave hoppings = WithSpin({.parts = {cell.Unfold(model.hoppings, Eigen::Vector3d::Zero())}},
                                 Eigen::MatrixXcd::Identity(2 / model.spins(), 2 / model.spins()));
  const Wave by_mu{.parts = {{{Cell{}, -Eigen::MatrixXcd::Identity(electrons, electrons)}}}};
  std::set<Cell> cells = {Cell{}};
  for (const auto& [far, matrix] : hoppings.parts[0]) cells.insert(far);
  for (const Field& field : fields) {
    for (const auto& [far, matrix] : field.wave.parts[0]) cells.insert(far);
  }
  series.cells.assign(cells.begin(), cells.end());
  for (const Field& field : fields) operators.push_back(InNambuSpace(field.wave, series, rows));
  operators.push_back(InNambuSpace(by_mu, series, rows));
  normal = InNambuSpace(hoppings, series, rows) + mu * operators.back();
  velocities = 2 * std::numbers::pi * cell.vectors().cast<double>().inverse().cwiseAbs() *
               LargestVelocities(model);
}

Series::Terms MeanField::Hamiltonian(const Eigen::VectorXd& phi) const {
  Series::Terms terms = normal;
  for (Eigen::Index i = 0; i < phi.size(); ++i) terms += phi[i] * operators[i];
  return terms;
}

}  // namespace frg::ordered
