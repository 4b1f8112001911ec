#include "server/solver/unity/loops/band_grid.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

#include "common/eigensolver.h"
#include "common/stop.h"
#include "server/numerics/parallel.h"
#include "server/system/bands.h"

namespace frg::unity {
namespace {

// 1 / z, without the library's guards against overflow.
Complex Reciprocal(Complex z) { return std::conj(z) / std::norm(z); }

}  // namespace

BandGrid::BandGrid(const Model& model, double mu, Mesh cells, const Resolution& resolution)
    : dimension_(model.lattice.dimension),
      cells_(cells),
      segments_(resolution.Segments(dimension_, cells)),
      paths_(Mesh::Even(dimension_ - 1, segments_).size()) {
  Diagonalise(model, mu);
  FindSharpStates(resolution.sharp_margin);
  SampleSharpStates(model, mu);
}

Eigen::Vector3d BandGrid::Centre(int cell) const {
  Eigen::Vector3d k = cells_.Fraction(cells_.Point(cell));
  for (int i = 0; i < dimension_; ++i) k[i] += 0.5 / cells_.points[i];
  return k;
}

int BandGrid::Partner(Pair pair, Cell q, int cell) const {
  const Cell point = cells_.Point(cell);
  return cells_.Index(pair == kParticleHole ? q + point : q - point - Cell{{1, 1, 1}});
}

size_t BandGrid::bytes() const {
  return sizeof(double) * (energies_.size() + vectors_.size() + nodes_.size()) +
         sizeof(State) * sharp_.size() + sizeof(int) * first_sharp_.size();
}

void BandGrid::Diagonalise(const Model& model, double mu) {
  const int n = model.lattice.size();
  const int length = cells_.points[dimension_ - 1];
  energies_.resize(n, cells_.size());
  vectors_.resize(n, n * cells_.size());
  ParallelFor(cells_.size() / length, kCyclesWorthSharing, [&](int row) {
    const RowOfZone hamiltonian(model, Centre(row * length));
    Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(n);
    for (int cell = row * length; cell < (row + 1) * length; ++cell) {
      PollStop();
      Converged(solver.compute(hamiltonian.At(Centre(cell)[dimension_ - 1])));
      energies_.col(cell) = solver.eigenvalues().array() - mu;
      vectors_.middleCols(cell * n, n) = solver.eigenvectors().cast<std::complex<float>>();
    }
  });
}

// A state is sharp if the Fermi surface is within `margin` cells, to judge by its neighbours. Over
// all frequencies a loop falls like 1 / x with that distance, so a mean adds 1 / x^3 to it. The
// emphasis turns the integral of that up to the margin into the one up to infinity.
void BandGrid::FindSharpStates(double margin) {
  constexpr double kFlat = 1e-9;
  for (int cell = 0; cell < cells_.size(); ++cell) {
    first_sharp_.push_back(static_cast<int>(sharp_.size()));
    Eigen::ArrayXd squares = Eigen::ArrayXd::Zero(energies_.rows());
    for (int i = 0; i < dimension_; ++i) {
      Cell step{};
      step[i] = 1;
      const auto change = [&](Cell neighbour) -> Eigen::ArrayXd {
        return (energies_.col(cells_.Index(neighbour)) - energies_.col(cell)).array().square();
      };
      squares += change(cells_.Point(cell) + step).max(change(cells_.Point(cell) - step));
    }
    for (int band = 0; band < energies_.rows(); ++band) {
      const double range = std::sqrt(squares[band]);
      if (range < kFlat || std::abs(energies_(band, cell)) >= margin * range) continue;
      sharp_.push_back(
          {cell, band, range, 1 + 2 * std::pow(energies_(band, cell) / (margin * range), 6)});
      widest_ = std::max(widest_, range);
    }
  }
  first_sharp_.push_back(static_cast<int>(sharp_.size()));
}

Eigen::MatrixXd BandGrid::Interpolation() const {
  const Mesh points = Mesh::Even(dimension_, 3);
  const Mesh across = Mesh::Even(dimension_ - 1, segments_);
  const int nodes = paths_ * (segments_ + 1);
  Eigen::MatrixXd weights = Eigen::MatrixXd::Ones(dimension_ * nodes, points.size());
  for (int row = 0; row < weights.rows(); ++row) {
    const int direction = row / nodes;
    const Cell path = across.Point(row % nodes / (segments_ + 1));
    for (int i = 0; i < dimension_; ++i) {
      const double steps =
          i == direction ? row % (segments_ + 1) : path[i < direction ? i : i - 1] + 0.5;
      const double x = 2 * steps / segments_ - 1;
      const std::array<double, 3> parabolas = {x * (x - 1) / 2, 1 - x * x, x * (x + 1) / 2};
      for (int p = 0; p < points.size(); ++p) weights(row, p) *= parabolas.at(points.Point(p)[i]);
    }
  }
  return weights;
}

void BandGrid::SampleSharpStates(const Model& model, double mu) {
  const int n = model.lattice.size();
  const int length = cells_.points[dimension_ - 1];
  const Mesh points = Mesh::Even(dimension_, 3);
  const Eigen::MatrixXd interpolation = Interpolation();
  const auto at = [&](int cell, int p) -> Eigen::Vector3d {
    return cells_.Fraction(cells_.Point(cell)) + cells_.Fraction(points.Point(p)) / 2;
  };
  nodes_.resize(interpolation.rows(), std::ssize(sharp_));
  ParallelFor(cells_.size() / length, kCyclesWorthSharing, [&](int row) {
    const int first = first_sharp_[row * length];
    const int count = first_sharp_[(row + 1) * length] - first;
    Eigen::MatrixXd values(points.size(), count);
    Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(n);
    for (int p = 0; p < points.size() && count > 0; p += 3) {
      const RowOfZone hamiltonian(model, at(row * length, p));
      // Neighbouring cells share their points. `solved` counts half cells along the row.
      int solved = -1;
      const auto follow = [&](int state, int step) {
        const int cell = sharp_[state].cell;
        const int band = sharp_[state].band;
        if (const int wanted = 2 * (cell % length) + step; wanted != solved) {
          PollStop();
          Converged(solver.compute(hamiltonian.At(0.5 * (solved = wanted) / length)));
        }
        // Through a crossing, a band goes on where its eigenvector does.
        const Eigen::VectorXcd own = Eigen::VectorXcf::Map(vector(cell, band), n).cast<Complex>();
        int nearest = 0;
        const double overlap =
            (solver.eigenvectors().adjoint() * own).cwiseAbs2().maxCoeff(&nearest);
        values(p + step, state - first) = solver.eigenvalues()[overlap > 0.6 ? nearest : band] - mu;
      };
      for (int cell = row * length; cell < (row + 1) * length; ++cell) {
        for (int step = 0; step < 3; ++step) {
          for (int s = first_sharp_[cell]; s < first_sharp_[cell + 1]; ++s) follow(s, step);
        }
      }
    }
    nodes_.middleCols(first, count) = interpolation * values;
    for (int s = 0; s < count; ++s) {
      Eigen::Array3d rise = Eigen::Array3d::Zero();
      for (int p = 0; p < points.size(); ++p) {
        rise.head(dimension_) +=
            (points.Point(p).vector().array() - 1).head(dimension_) * values(p, s);
      }
      sharp_[first + s].steepness = rise.matrix().normalized().cwiseAbs();
    }
  });
}

CellMeans::CellMeans(const BandGrid& grid, double frequency)
    : grid_(grid),
      frequency_(frequency),
      logarithms_(grid.dimension_ * grid.paths_ * grid.segments_, std::ssize(grid.sharp_)),
      moments_(grid.sharp_.size()) {
  ParallelFor(static_cast<int>(moments_.size()), 100 * logarithms_.rows(),
              [&](int state) { TakeMoments(state); });
}

void CellMeans::TakeMoments(int state) {
  constexpr double kLinear = 1.3;  // the distance to the pole of g, in cells
  const BandGrid::State& own = grid_.sharp_[state];
  const int segments = grid_.segments_;
  const int each = grid_.paths_ * segments;
  Moments& moments = moments_[state];
  moments.is_linear =
      std::hypot(grid_.energy(own.cell, own.band), frequency_) > kLinear * own.range;
  int steepest = 0;
  own.steepness.maxCoeff(&steepest);
  // The segments' middles spread a little less than the cell does.
  const double norm = std::sqrt(12) / (1 - 1.0 / (segments * segments));
  const Mesh across = Mesh::Even(grid_.dimension_ - 1, segments);
  for (int i = 0; i < logarithms_.rows(); ++i) {
    if (moments.is_linear && i / each != steepest) continue;
    const double* e = &grid_.nodes_(i + i / segments, state);
    const Complex start(-e[0], frequency_);
    const Complex ratio = Complex(-e[1], frequency_) * Reciprocal(start);
    const Complex log(std::log(std::norm(ratio)) / 2, std::arg(ratio));
    logarithms_(i, state) = log;
    if (i / each != steepest) continue;
    const bool is_level = std::norm(log) < 1e-10;
    const Complex part =
        (is_level ? (1.0 - log / 2.0) * Reciprocal(start) : log / (e[0] - e[1])) / (1.0 * each);
    moments.mean += part;
    const Cell path = across.Point(i % each / segments);
    for (int x = 0; x < grid_.dimension_; ++x) {
      const int step = x == steepest ? i % segments : path[x < steepest ? x : x - 1];
      moments.slopes.at(x) += norm * ((step + 0.5) / segments - 0.5) * part;
    }
  }
}

Complex CellMeans::Single(int state) const {
  const BandGrid::State& own = grid_.sharp_[state];
  const Complex centre = Reciprocal({-grid_.energy(own.cell, own.band), frequency_});
  return centre + own.emphasis * (moments_[state].mean - centre);
}

double CellMeans::Covariance(Pair pair, int partner, int state) const {
  const int sign = pair == kParticleHole ? 1 : -1;
  const auto product = [&](Complex a, Complex b) {
    return a.real() * b.real() - sign * a.imag() * b.imag();
  };
  const Moments& first = moments_[partner];
  const Moments& second = moments_[state];
  const double emphasis = std::min(grid_.sharp_[partner].emphasis, grid_.sharp_[state].emphasis);
  if (!first.is_linear && !second.is_linear) {
    return emphasis * (MeanOfProduct(sign, partner, state) - product(first.mean, second.mean));
  }
  // A linear function sees only the linear part of the other.
  double sum = 0;
  for (int x = 0; x < 3; ++x) sum += product(first.slopes[x], second.slopes[x]);
  return emphasis * sign * sum;
}

// With a and b linear on a segment, the mean of 1 / (a b) is y / (a_1 b_0 - a_0 b_1), where
// y = ln(a_1 / a_0) - ln(b_1 / b_0). For small y that is (1 - y / 2) / (a_0 b_1).
double CellMeans::MeanOfProduct(int sign, int partner, int state) const {
  const int segments = grid_.segments_;
  const int paths = grid_.paths_;
  // The paths must cross both Fermi surfaces.
  int direction = 0;
  (grid_.sharp_[partner].steepness * grid_.sharp_[state].steepness).maxCoeff(&direction);
  const double* a = &grid_.nodes_(direction * paths * (segments + 1), partner);
  const double* b = &grid_.nodes_(direction * paths * (segments + 1), state);
  const Complex* log_a = &logarithms_(direction * paths * segments, partner);
  const Complex* log_b = &logarithms_(direction * paths * segments, state);
  if (sign < 0) {
    a += paths * (segments + 1) - 1;
    log_a += paths * segments - 1;
  }
  const double w = frequency_;
  double sum = 0;
  for (int path = 0; path < paths; ++path, a += sign, ++b) {
    for (int i = 0; i < segments; ++i, a += sign, ++b, log_a += sign, ++log_b) {
      const Complex y(sign * log_a->real() - log_b->real(), sign * (log_a->imag() - log_b->imag()));
      // a = i w - e, and b is that or its conjugate.
      const Complex start(a[0] * b[1] - sign * w * w, -w * (b[1] + sign * a[0]));
      const Complex end(a[sign] * b[0] - sign * w * w, -w * (b[0] + sign * a[sign]));
      const bool is_small = std::norm(y) < 1e-8;
      const Complex top = is_small ? 1.0 - y / 2.0 : y;
      const Complex bottom = is_small ? start : end - start;
      sum += (top.real() * bottom.real() + top.imag() * bottom.imag()) / std::norm(bottom);
    }
  }
  return sum / (paths * segments);
}

}  // namespace frg::unity
