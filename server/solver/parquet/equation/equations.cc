#include "server/solver/parquet/equation/equations.h"

#include <algorithm>

#include "server/numerics/parallel.h"
#include "server/solver/parquet/algebra/spectrum.h"
#include "server/system/fermi_bands.h"

namespace frg::parquet {
namespace {

double BandwidthOn(const Torus& torus) {
  double low = INFINITY;
  double high = -INFINITY;
  for (int star = 0; star < torus.stars(); ++star) {
    const Eigen::VectorXd levels = Spectrum(torus.hamiltonian(star)).values;
    low = std::min(low, levels.minCoeff());
    high = std::max(high, levels.maxCoeff());
  }
  return high - low;
}

}  // namespace

double ReachOf(const Model& model, double bandwidth) {
  return std::hypot(bandwidth, LargestInteraction(model));
}

Setting::Setting(Torus torus, double filling, bool subtracts_static)
    : torus(std::move(torus)),
      shared(this->torus.layout()),
      filling(filling),
      subtracts_static(subtracts_static),
      reach(ReachOf(this->torus.model(), BandwidthOn(this->torus))) {}

int Pass::Softest() const {
  return static_cast<int>(std::ranges::min_element(stability, {}, &Stability::margin) -
                          stability.begin());
}

Equations::Equations(const Setting& setting, double temperature, double accuracy)
    : setting_(setting),
      grids_(temperature, setting.reach, accuracy),
      free_(setting.torus, grids_, NoSelfEnergy(setting.torus, grids_), setting.filling),
      double_counting_(StaticSelfEnergy(setting.torus, free_.density)),
      loops_(grids_.lines.size()),
      projections_(grids_.lines.size()) {
  if (!setting.subtracts_static) double_counting_.setZero();
  ParallelFor(static_cast<int>(loops_.size()), kCyclesWorthSharing, [&](int line) {
    loops_[line].emplace(grids_, line);
    projections_[line].emplace(grids_, line);
  });
}

State Equations::Start() const {
  State state{NoSelfEnergy(setting_.torus, grids_)};
  state.self_energy.bottomRows(1) =
      StaticSelfEnergy(setting_.torus, free_.density) - double_counting_;
  state.phi.fill(Matrix::Zero(setting_.shared.size(), grids_.offsets.back()));
  return state;
}

State Equations::Adopt(const Grids& other, const State& state) const {
  const double ratio = grids_.temperature / other.temperature;
  State adopted = Start();
  adopted.self_energy.bottomRows(1) = state.self_energy.bottomRows(1);
  for (int node = 0; node < grids_.fermionic.size(); ++node) {
    const double x = other.fermionic.X(ratio * grids_.fermionic.node(node));
    for (const auto [from, share] : other.fermionic.At(x, true)) {
      if (from == other.fermionic.size()) continue;
      adopted.self_energy.row(node) += share * state.self_energy.row(from);
    }
  }
  ParallelFor(static_cast<int>(loops_.size()), kCyclesWorthSharing, [&](int index) {
    const Line& line = grids_.lines[index];
    std::vector<Place> places;
    places.reserve(line.width());
    for (int i = 0; i < line.width(); ++i) {
      places.push_back(
          other.Locate(ratio * line.omega(), i < line.size() ? ratio * line.node(i) : -INFINITY));
    }
    for (int point = 0; point < line.width() * line.width(); ++point) {
      for (int pattern = 0; pattern < kPatterns; ++pattern) {
        AddInterpolated(other, state.phi[pattern], places[point % line.width()],
                        places[point / line.width()], 1,
                        &adopted.phi[pattern](0, grids_.offsets[index] + point));
      }
    }
  });
  return adopted;
}

Matrix Equations::ApplyOnLine(const State& state, double floor, const SharedEntries& wanted,
                              Pair pair, int line, Pass& pass) const {
  const Torus& torus = setting_.torus;
  const int points = grids_.offsets[line + 1] - grids_.offsets[line];
  const Matrix loops = loops_[line]->At(torus, pass.propagator, pair);
  Matrix z = Matrix::Zero(loops.rows(), loops.cols());
  std::array<Matrix, kPatterns> of_pattern;
  for (int c = 0; c < kChannels; ++c) {
    const unity::Channel& channel = torus.layout().channels()[c];
    if (channel.pair != pair) continue;
    Matrix irreducible = Matrix::Zero(points, setting_.shared.size());
    for (int pattern = 0; pattern < kPatterns; ++pattern) {
      if (channel.of_patterns[pattern] == 0) continue;
      Matrix& j = of_pattern[pattern];
      if (j.size() == 0) {
        j = projections_[line]->Irreducible(grids_, setting_.shared, state.phi, pattern);
      }
      irreducible += static_cast<float>(channel.of_patterns[pattern]) * j;
    }
    LadderResult result =
        SolveLadder(torus, setting_.shared, {c, irreducible, loops, wanted, line == 0, floor}, z);
    for (int pattern = 0; pattern < kPatterns; ++pattern) {
      if (channel.to_patterns[pattern] == 0) continue;
      pass.next.phi[pattern].middleCols(grids_.offsets[line], points) +=
          static_cast<float>(channel.to_patterns[pattern]) * result.reducible.transpose();
    }
    pass.polarisation[c][line] = std::move(result.polarisation);
    if (line == 0) pass.stability[c] = result.stability;
  }
  torus.fourier().ToCells(z);
  return loops_[line]->Close(torus, pass.propagator, pair, z);
}

Pass Equations::Apply(const State& state, double floor, const SharedEntries& wanted) const {
  const Torus& torus = setting_.torus;
  const auto lines = static_cast<int>(grids_.lines.size());
  Pass pass{.propagator = Propagator(torus, grids_, state.self_energy, setting_.filling)};
  pass.next.phi.fill(Matrix::Zero(wanted.size(), grids_.offsets.back()));
  pass.polarisation.fill(std::vector<Matrix>(lines));
  std::vector<Matrix> parts(2 * lines);
  ParallelFor(2 * lines, kCyclesWorthSharing, [&](int task) {
    parts[task] = ApplyOnLine(state, floor, wanted, unity::kPairs[task % 2], task / 2, pass);
  });

  for (int task = 1; task < 2 * lines; ++task) parts[0] += parts[task];
  torus.fourier().ToWaves(parts[0]);
  const Matrix halves = torus.ToStars(parts[0]);
  const int nodes = grids_.fermionic.size();
  Matrix& sigma = pass.next.self_energy = NoSelfEnergy(torus, grids_);
  for (int star = 0; star < torus.stars(); ++star) {
    for (int a = 0; a < torus.orbitals(); ++a) {
      for (int b = 0; b < torus.orbitals(); ++b) {
        sigma.col(torus.Column(a, b, star)).head(nodes) =
            halves.col(torus.Column(a, b, star)).head(nodes) +
            halves.col(torus.Column(b, a, star)).tail(nodes).conjugate();
      }
    }
  }
  sigma.bottomRows(1) = StaticSelfEnergy(torus, pass.propagator.density) - double_counting_;
  return pass;
}

}  // namespace frg::parquet
