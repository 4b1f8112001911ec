#include "server/ordered/topology.h"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <algorithm>
#include <map>
#include <numbers>
#include <numeric>

#include "common/eigensolver.h"
#include "server/numerics/parallel.h"
#include "server/ordered/line.h"

namespace frg::ordered {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

struct WilsonLoop {
  Eigen::MatrixXcd matrix;  // unitary up to the error of the steps
  double turns;             // of its determinant
  double gap;               // the least direct one along it
};

double VelocityOf(const GappedState& state, int axis) {
  return LargestChange(state.field, state.amplitude, Eigen::Vector3d::Unit(axis));
}

WilsonLoop LoopAt(const GappedState& state, double k1, double k3) {
  const Eigen::Vector3d start(k1, 0, k3);
  const auto filled = (state.hamiltonian.Levels({start}).array() < 0).count();
  WilsonLoop loop{.matrix = Eigen::MatrixXcd::Identity(filled, filled), .gap = INFINITY};
  const auto room = [&](const Eigen::VectorXd& levels) {
    const double direct = std::max(levels[filled] - levels[filled - 1], state.gap);
    loop.gap = std::min(loop.gap, direct);
    return direct / 2;
  };
  const Line line{start, Eigen::Vector3d::UnitY()};
  std::vector<Eigen::Vector3d> points =
      line.At(StepsAlong(line, state.hamiltonian, VelocityOf(state, 1), room));
  points.pop_back();
  const std::vector<Spectrum> spectra = state.hamiltonian.Spectra(points);
  Eigen::MatrixXcd overlaps;
  for (size_t i = 0; i < spectra.size(); ++i) {
    overlaps = spectra[i].states.leftCols(filled).adjoint().lazyProduct(
        spectra[(i + 1) % spectra.size()].states.leftCols(filled));
    loop.matrix = loop.matrix.lazyProduct(overlaps).eval();
  }
  loop.turns = std::arg(loop.matrix.determinant()) / kTurn;
  return loop;
}

struct Winding {
  double turns;
  WilsonLoop first, last;
};

// From k1 = 0 to `end`. Neighbouring loops differ little, and no pocket hides between them.
std::optional<Winding> WindingUpTo(const GappedState& state, double end, double k3) {
  constexpr int kFirstSteps = 24;
  constexpr double kLargestChange = 0.15;
  constexpr double kSmallestPocket = 2e-3;
  constexpr size_t kMostLoops = 4000;
  std::map<double, WilsonLoop> loops;
  std::vector<double> added;
  for (int i = 0; i <= kFirstSteps; ++i) added.push_back(end * i / kFirstSteps);
  double turns = 0;
  while (!added.empty()) {
    if (loops.size() + added.size() > kMostLoops) return std::nullopt;
    std::vector<WilsonLoop> found(added.size());
    ParallelFor(static_cast<int>(added.size()), kCyclesWorthSharing,
                [&](int i) { found[i] = LoopAt(state, added[i], k3); });
    for (size_t i = 0; i < added.size(); ++i) {
      if (!loops.emplace(added[i], std::move(found[i])).second) return std::nullopt;
    }
    added.clear();
    turns = 0;
    for (auto left = loops.begin(), right = std::next(left); right != loops.end(); left = right++) {
      const double change = std::remainder(right->second.turns - left->second.turns, 1);
      const double gap = std::max(std::min(left->second.gap, right->second.gap), state.amplitude);
      const double longest = std::max(kSmallestPocket, 2 * gap / VelocityOf(state, 0));
      if (std::abs(change) > kLargestChange || right->first - left->first > longest)
        added.push_back((left->first + right->first) / 2);
      turns += change;
    }
  }
  return Winding{turns, loops.begin()->second, loops.rbegin()->second};
}

// The sum of a loop's phases in turns, with the cut where it parts no pair. Nothing unless they
// pair.
std::optional<double> SumOfPairedPhases(Eigen::MatrixXcd loop) {
  // Newton and Schulz's steps lead to the nearest unitary matrix.
  for (int step = 0; step < 30; ++step) {
    const Eigen::MatrixXcd square = loop.adjoint().lazyProduct(loop);
    loop = (1.5 * loop - 0.5 * loop.lazyProduct(square)).eval();
  }
  // A generic Hermitian part has the same eigenvectors.
  const Eigen::MatrixXcd turned = std::polar(1.0, 0.7) * loop;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(
      Eigen::MatrixXcd(turned + turned.adjoint()));
  std::vector<double> phases;
  for (const auto& vector : Converged(solver).eigenvectors().colwise())
    phases.push_back(std::arg(vector.dot(loop.lazyProduct(vector).eval())) / kTurn);
  std::ranges::sort(phases);
  const auto widest_pair = [&] {
    double widest = 0;
    for (size_t i = 0; i + 1 < phases.size(); i += 2)
      widest = std::max(widest, phases[i + 1] - phases[i]);
    return widest;
  };
  constexpr double kPaired = 0.02;
  if (widest_pair() > kPaired) {
    phases.push_back(phases.front() + 1);
    phases.erase(phases.begin());
  }
  if (phases.size() % 2 == 1 || widest_pair() > kPaired) return std::nullopt;
  return std::accumulate(phases.begin(), phases.end(), 0.0);
}

}  // namespace

std::optional<int> ChernNumberOf(const GappedState& state) {
  const std::optional<Winding> winding = WindingUpTo(state, 1, 0);
  if (!winding) return std::nullopt;
  const bool is_right_handed = state.field.model().lattice.vectors.determinant() > 0;
  return static_cast<int>(std::lround(is_right_handed ? winding->turns : -winding->turns));
}

std::optional<int> Z2Of(const GappedState& state) {
  double exchanges = 0;
  for (int plane = 0; plane < state.field.dimension() - 1; ++plane) {
    const std::optional<Winding> winding = WindingUpTo(state, 0.5, 0.5 * plane);
    if (!winding) return std::nullopt;
    const std::optional<double> first = SumOfPairedPhases(winding->first.matrix);
    const std::optional<double> last = SumOfPairedPhases(winding->last.matrix);
    if (!first || !last) return std::nullopt;
    exchanges += *last - *first - winding->turns;
  }
  return static_cast<int>(std::abs(std::lround(exchanges)) % 2);
}

}  // namespace frg::ordered
