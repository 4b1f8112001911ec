#include "server/ordered/series.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/stop.h"

namespace frg::ordered {
namespace {

// Beyond this many T a level is full or empty, to rounding.
constexpr double kFrozen = 36;

// Diagonalises a Hamiltonian at as many points at once as there are lanes.
class Batch {
 public:
  Batch(const Hamiltonian& hamiltonian, bool with_states)
      : hamiltonian_(hamiltonian),
        series_(hamiltonian.series),
        size_(series_.size),
        phases_(2 * lanes_ * series_.cells.size()),
        matrix_(2 * lanes_ * size_ * size_),
        states_(with_states ? matrix_.size() : 0),
        levels_(lanes_ * size_),
        work_(6 * lanes_ * size_) {}

  // Calls take(first point, count) after each batch.
  template <typename Take>
  void Run(Points points, const Take& take) {
    for (size_t first = 0; first < points.size(); first += lanes_) {
      if (first % 256 == 0) PollStop();
      const size_t count = std::min(lanes_, points.size() - first);
      for (size_t lane = 0; lane < lanes_; ++lane)
        SetPhases(lane, points[first + std::min(lane, count - 1)]);
      std::ranges::fill(matrix_, 0.0);
      AddTerms(series_.size, series_.terms, hamiltonian_.values.data(), phases_.data(),
               matrix_.data());
      Diagonalise(series_.size, matrix_.data(), levels_.data(),
                  states_.empty() ? nullptr : states_.data(), work_.data());
      take(first, count);
    }
  }

  double level(size_t n, size_t lane) const { return levels_[n * lanes_ + lane]; }
  Complex state(size_t row, size_t n, size_t lane) const {
    const size_t at = 2 * lanes_ * (n * size_ + row) + lane;
    return {states_[at], states_[at + lanes_]};
  }

  void AddDensityTo(const Doubles& weights, Doubles& sums) const {
    AddDensity(series_.size, absl::MakeSpan(series_.terms).first(series_.varying), phases_.data(),
               states_.data(), weights.data(), sums.data());
  }

 private:
  void SetPhases(size_t lane, const Eigen::Vector3d& k) {
    for (int d = 0; d < 3; ++d) {
      const int reach = series_.reach[d];
      std::vector<Complex>& powers = powers_.at(d);
      powers.resize(2 * reach + 1, 1);
      const Complex step = reach > 0 ? PhaseFactor(k[d]) : 1;
      for (int n = 1; n <= reach; ++n) {
        powers[reach + n] = powers[reach + n - 1] * step;
        powers[reach - n] = std::conj(powers[reach + n]);
      }
    }
    for (size_t i = 0; i < series_.cells.size(); ++i) {
      const Cell at = series_.cells[i] + series_.reach;
      const Complex phase = powers_[0][at[0]] * powers_[1][at[1]] * powers_[2][at[2]];
      phases_[2 * i * lanes_ + lane] = phase.real();
      phases_[(2 * i + 1) * lanes_ + lane] = phase.imag();
    }
  }

  const Hamiltonian& hamiltonian_;
  const Series& series_;
  size_t lanes_ = Lanes();
  size_t size_;
  Doubles phases_, matrix_, states_, levels_, work_;
  std::array<std::vector<Complex>, 3> powers_;
};

}  // namespace

double OmegaOf(double level, double temperature) {
  const double x = std::abs(level) / temperature;
  return -temperature * (x / 2 + (x < kFrozen ? std::log1p(std::exp(-x)) : 0));
}

Eigen::MatrixXd Hamiltonian::Levels(Points points) const {
  Eigen::MatrixXd levels(series.size, points.size());
  Batch batch(*this, /*with_states=*/false);
  batch.Run(points, [&](size_t first, size_t count) {
    for (size_t lane = 0; lane < count; ++lane) {
      auto column = levels.col(static_cast<Eigen::Index>(first + lane));
      for (int n = 0; n < series.size; ++n) column[n] = batch.level(n, lane);
      std::sort(column.data(), column.data() + series.size);
    }
  });
  return levels;
}

std::vector<Spectrum> Hamiltonian::Spectra(Points points) const {
  std::vector<Spectrum> spectra(points.size());
  std::vector<int> order(series.size);
  std::iota(order.begin(), order.end(), 0);
  Batch batch(*this, /*with_states=*/true);
  batch.Run(points, [&](size_t first, size_t count) {
    for (size_t lane = 0; lane < count; ++lane) {
      std::ranges::sort(order, {}, [&](int n) { return batch.level(n, lane); });
      auto& [levels, states] = spectra[first + lane];
      levels.resize(series.size);
      states.resize(series.size, series.size);
      for (int n = 0; n < series.size; ++n) {
        levels[n] = batch.level(order[n], lane);
        for (int row = 0; row < series.size; ++row)
          states(row, n) = batch.state(row, order[n], lane);
      }
    }
  });
  return spectra;
}

Hamiltonian::Potential Hamiltonian::PotentialOver(Points points, absl::Span<const double> weights,
                                                  double temperature) const {
  const size_t lanes = Lanes();
  Potential potential{0, Eigen::VectorXcd::Zero(series.varying)};
  Doubles occupations(lanes * series.size);  // less that at E = 0, and times the point's weight
  Doubles sums(2 * lanes * series.varying);
  Batch batch(*this, /*with_states=*/true);
  batch.Run(points, [&](size_t first, size_t count) {
    for (size_t lane = 0; lane < lanes; ++lane) {
      const double weight = lane < count ? weights[first + lane] : 0;
      double omega = 0;
      for (int n = 0; n < series.size; ++n) {
        const double level = batch.level(n, lane);
        const double x = level / temperature;
        omega += OmegaOf(level, temperature);
        occupations[n * lanes + lane] =
            -weight / 2 * (std::abs(x) < kFrozen ? std::tanh(x / 2) : std::copysign(1.0, x));
      }
      potential.omega += weight * omega;
    }
    batch.AddDensityTo(occupations, sums);
  });
  for (int i = 0; i < series.varying; ++i) {
    // A term below the diagonal stands for its adjoint too.
    const double count = series.terms[i].row == series.terms[i].column ? 1 : 2;
    for (size_t at = 2 * lanes * i; at < (2 * i + 1) * lanes; ++at)
      potential.slopes[i] += count * Complex(sums[at], sums[at + lanes]);
  }
  return potential;
}

}  // namespace frg::ordered
