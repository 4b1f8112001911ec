#include "server/solver/parquet/equation/propagator.h"

#include <numbers>
#include <optional>

#include "server/numerics/find_root.h"
#include "server/numerics/parallel.h"
#include "server/solver/parquet/algebra/spectrum.h"

namespace frg::parquet {
namespace {

// Dyson's equation at one star.
class Dyson {
 public:
  Dyson(const Torus& torus, const Grids& grids, const Matrix& self_energy, int star)
      : grids_(grids),
        size_(torus.orbitals()),
        dynamic_(&self_energy(0, torus.Column(0, 0, star)), grids.fermionic.size(), size_ * size_,
                 self_energy.rows()),
        static_(torus.hamiltonian(star) + InOrbitals(torus, self_energy, dynamic_.rows, star)),
        levels_(static_),
        green_(size_, size_) {}

  const Spectrum& levels() const { return levels_; }

  const Matrix& Green(int node, double mu) {
    for (int i = 0; i < size_ * size_; ++i) {
      const Complex diagonal = i % (size_ + 1) == 0 ? Complex(mu, Nu(node)) : 0;
      green_(i) = Number(diagonal - static_(i)) - dynamic_(node, i);
    }
    Invert(green_);
    return green_;
  }

  // Of a node and its negative.
  double Weight(int node) const { return 2 * grids_.temperature * grids_.fermionic.weight(node); }

  // The Fermi function of a level, less what the sum over the nodes gives for it.
  double Remainder(int level, double mu) const {
    const double energy = levels_.values[level] - mu;
    double rest = (1 - std::tanh(energy / (2 * grids_.temperature))) / 2;
    for (int node = 0; node < dynamic_.rows; ++node) {
      rest += Weight(node) * energy / (energy * energy + Nu(node) * Nu(node));
    }
    return rest;
  }

  double Electrons(double mu) {
    double sum = 0;
    for (int level = 0; level < size_; ++level) sum += Remainder(level, mu);
    for (int node = 0; node < dynamic_.rows; ++node) {
      sum += Weight(node) * Green(node, mu).trace().real();
    }
    return 2 * sum;
  }

 private:
  double Nu(int node) const {
    return std::numbers::pi * grids_.temperature * grids_.fermionic.node(node);
  }

  const Grids& grids_;
  int size_;
  Input dynamic_;
  Eigen::MatrixXcd static_;
  Spectrum levels_;
  Matrix green_;
};

// Where the carriers on both sides of a wide gap balance; nothing without such a gap.
std::optional<double> MuInGap(const Torus& torus, double temperature,
                              const std::vector<Dyson>& stars, double filling) {
  constexpr double kWideGap = 20;
  const auto filled = static_cast<int>(filling / 2);
  if (2 * filled != filling) return std::nullopt;
  double top = -INFINITY;
  double bottom = INFINITY;
  for (const Dyson& star : stars) {
    top = std::max(top, star.levels().values[filled - 1]);
    bottom = std::min(bottom, star.levels().values[filled]);
  }
  if (!(bottom - top >= kWideGap * temperature)) return std::nullopt;
  double holes = 0;
  double electrons = 0;
  for (int star = 0; star < torus.stars(); ++star) {
    for (const double level : stars[star].levels().values) {
      const double distance = level <= top ? top - level : level - bottom;
      (level <= top ? holes : electrons) += torus.Share(star) * std::exp(-distance / temperature);
    }
  }
  return (top + bottom + temperature * std::log(holes / electrons)) / 2;
}

double FillingAt(double mu, const Torus& torus, const Grids& grids, std::vector<Dyson>& stars) {
  PollStop();
  std::vector<double> electrons(stars.size());
  ParallelFor(torus.stars(), 60 * torus.Column(0, 0, grids.fermionic.size()),
              [&](int star) { electrons[star] = stars[star].Electrons(mu); });
  double filling = 0;
  for (int star = 0; star < torus.stars(); ++star) filling += torus.Share(star) * electrons[star];
  return filling;
}

double FindMu(const Torus& torus, const Grids& grids, std::vector<Dyson>& stars, double filling) {
  double low = INFINITY;
  double high = -INFINITY;
  for (const Dyson& star : stars) {
    low = std::min(low, star.levels().values.minCoeff());
    high = std::max(high, star.levels().values.maxCoeff());
  }
  const double margin = 30 * grids.temperature + (high - low) / 2;
  return FindRoot(low - margin, high + margin, 1e-6 * grids.temperature,
                  [&](double mu) { return FillingAt(mu, torus, grids, stars) - filling; });
}

}  // namespace

Eigen::MatrixXcd InOrbitals(const Torus& torus, const Matrix& array, Eigen::Index row, int point) {
  Eigen::MatrixXcd matrix(torus.orbitals(), torus.orbitals());
  for (int i = 0; i < matrix.size(); ++i) matrix(i) = array(row, torus.Column(0, 0, point) + i);
  return matrix;
}

Propagator::Propagator(const Torus& torus, const Grids& grids, const Matrix& self_energy,
                       double filling) {
  std::vector<Dyson> stars;
  stars.reserve(torus.stars());
  for (int star = 0; star < torus.stars(); ++star) {
    stars.emplace_back(torus, grids, self_energy, star);
  }
  const std::optional<double> in_gap = MuInGap(torus, grids.temperature, stars, filling);
  // The dynamic part may shift a band onto that mu. The count itself is far more precise than this.
  constexpr double kDoped = 3e-3;
  is_in_gap = in_gap && std::abs(FillingAt(*in_gap, torus, grids, stars) - filling) < kDoped;
  mu = is_in_gap ? *in_gap : FindMu(torus, grids, stars, filling);

  const int size = torus.orbitals();
  const int nodes = grids.fermionic.size();
  at_stars.resize(grids.slots() + 1, self_energy.cols());
  for (int star = 0; star < torus.stars(); ++star) {
    Dyson& dyson = stars[star];
    Eigen::VectorXd remainders(size);
    for (int level = 0; level < size; ++level) remainders[level] = dyson.Remainder(level, mu);
    const Eigen::MatrixXcd rest = dyson.levels().With(remainders);
    auto out = at_stars.middleCols(torus.Column(0, 0, star), size * size);
    for (int i = 0; i < size * size; ++i) out(2 * nodes, i) = Number(rest(i));
    for (int node = 0; node < nodes; ++node) {
      const Matrix& green = dyson.Green(node, mu);
      for (int i = 0; i < size * size; ++i) {
        out(node, i) = green(i);
        out(nodes + node, i) = std::conj(green(i / size, i % size));
        out(2 * nodes, i) +=
            static_cast<float>(dyson.Weight(node) / 2) * (out(node, i) + out(nodes + node, i));
      }
    }
  }

  Matrix in_cells = torus.ToMesh(at_stars);
  torus.fourier().ToCells(in_cells);
  density = in_cells.bottomRows(1);
  first_leg[kParticleParticle] = in_cells.topRows(2 * nodes);
  first_leg[kParticleHole].resize(2 * nodes, in_cells.cols());
  first_leg[kParticleHole].topRows(nodes) = in_cells.middleRows(nodes, nodes);
  first_leg[kParticleHole].bottomRows(nodes) = in_cells.topRows(nodes);
}

Matrix StaticSelfEnergy(const Torus& torus, const Matrix& density) {
  Matrix sigma = Matrix::Zero(1, density.cols());
  for (const VertexEntry& bare : torus.model().vertex) {
    const auto& [one, two, three, four] = bare.sites;
    const auto value = static_cast<float>(bare.value);
    sigma(torus.Column(three, one)) += 2 * value * density(torus.Column(two, four));
    sigma(torus.Column(four, one)) -= value * density(torus.Column(two, three));
  }
  torus.fourier().ToWaves(sigma);
  return torus.ToStars(sigma);
}

}  // namespace frg::parquet
