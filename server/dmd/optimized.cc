#include "server/dmd/optimized.h"

#include <Eigen/Cholesky>
#include <Eigen/QR>
#include <algorithm>
#include <utility>
#include <vector>

namespace frg {
namespace {

using Complex = std::complex<double>;
using Roots = std::vector<Complex>;  // of each conjugate pair, only the upper one

// The sequences u(s + 1) = p u(s) - q u(s - 1) stand for the roots of z^2 - p z + q, or with q = 0
// for the root p. Such real factors let two real eigenvalues meet and become a conjugate pair.
// Growing ones run backwards in time with the inverse roots, so that they stay bounded.
struct Factor {
  int size;
  bool backwards;
  double p, q;

  void AppendRoots(Roots& roots) const {
    const auto add = [&](Complex z) { roots.push_back(backwards ? 1.0 / std::conj(z) : z); };
    const double discriminant = p * p / 4 - q;
    if (size == 1) {
      add(p);
    } else if (discriminant < 0) {
      add({p / 2, std::sqrt(-discriminant)});
    } else {
      for (int sign : {-1, 1}) add(p / 2 + sign * std::sqrt(discriminant));
    }
  }
};

std::vector<Factor> Factorise(Roots roots, Eigen::Index snapshots) {
  std::sort(roots.begin(), roots.end(), [](Complex a, Complex b) {
    return std::pair(a.imag(), a.real()) < std::pair(b.imag(), b.real());
  });
  std::vector<Factor> factors;
  for (size_t i = 0; i < roots.size(); ++i) {
    const bool backwards = std::abs(roots[i]) > 1;
    const auto oriented = [&](Complex z) { return backwards ? 1.0 / z : z; };
    const Complex z = oriented(roots[i]);
    // Real roots pair up only if close: otherwise the larger would drown the other.
    const bool close =
        i + 1 < roots.size() && roots[i + 1].imag() == 0 &&
        std::abs(roots[i + 1] - roots[i]) * static_cast<double>(snapshots) < 6 * std::abs(roots[i]);
    if (z.imag() != 0 || close) {
      const Complex partner = z.imag() != 0 ? std::conj(z) : oriented(roots[++i]);
      factors.push_back({2, backwards, (z + partner).real(), (z * partner).real()});
    } else {
      factors.push_back({1, backwards, z.real(), 0});
    }
  }
  return factors;
}

// The fit at one set of eigenvalues, to data with one row per snapshot. A factor has as many
// sequences as parameters, so both are numbered alike.
struct ExponentialFit {
  ExponentialFit(const Eigen::MatrixXd& data, Roots all_roots, Eigen::Index rank)
      : roots(std::move(all_roots)),
        factors(Factorise(roots, data.rows())),
        slopes(Eigen::MatrixXd::Zero(data.rows(), 2 * rank)) {
    Eigen::MatrixXd sequences = Eigen::MatrixXd::Zero(data.rows(), rank);
    for (Eigen::Index column = 0; const Factor& factor : factors) {
      // A pair's second sequence is its first, one step later.
      for (int delay = 0; delay < factor.size; ++delay, ++column) {
        Eigen::Vector3d before(0, 0, 0);  // u, du/dp, du/dq
        Eigen::Vector3d now(1, 0, 0);
        for (Eigen::Index s = delay; s < data.rows(); ++s) {
          const Eigen::Index row = factor.backwards ? data.rows() - 1 - s : s;
          sequences(row, column) = now[0];
          slopes(row, 2 * column) = now[1];
          slopes(row, 2 * column + 1) = now[2];
          const Eigen::Vector3d source(0, now[0], -before[0]);
          before = std::exchange(now, (factor.p * now - factor.q * before + source).eval());
        }
      }
    }
    qr.compute(sequences);
    rotated = qr.householderQ().adjoint() * data;
    error = rotated.bottomRows(data.rows() - rank).squaredNorm();
  }

  // J^T J and -J^T residual. Parameter i changes the residual by minus the sum, over its factor's
  // sequences c, of (the part of dc/di outside the span) times (the weights of c).
  std::pair<Eigen::MatrixXd, Eigen::VectorXd> NormalEquations() const {
    const Eigen::Index rank = qr.cols();
    const Eigen::Index rest = qr.rows() - rank;
    const Eigen::MatrixXd weights =
        qr.matrixQR().topRows(rank).triangularView<Eigen::Upper>().solve(rotated.topRows(rank));
    const Eigen::MatrixXd outside = (qr.householderQ().adjoint() * slopes).bottomRows(rest);
    const Eigen::MatrixXd in_time = outside.transpose() * outside;
    const Eigen::MatrixXd in_space = weights * weights.transpose();
    const Eigen::MatrixXd pull =
        outside.transpose() * (rotated.bottomRows(rest) * weights.transpose());

    struct Term {
      int parameter, sequence, slope;
    };
    std::vector<Term> terms;
    for (int first = 0; const Factor& factor : factors) {
      for (int c = first; c < first + factor.size; ++c) {
        for (int k = 0; k < factor.size; ++k) terms.push_back({first + k, c, 2 * c + k});
      }
      first += factor.size;
    }
    Eigen::MatrixXd matrix = Eigen::MatrixXd::Zero(rank, rank);
    Eigen::VectorXd target = Eigen::VectorXd::Zero(rank);
    for (const Term& a : terms) {
      target[a.parameter] += pull(a.slope, a.sequence);
      for (const Term& b : terms) {
        matrix(a.parameter, b.parameter) +=
            in_time(a.slope, b.slope) * in_space(a.sequence, b.sequence);
      }
    }
    return {matrix, target};
  }

  Roots Moved(const Eigen::VectorXd& change) const {
    Roots moved;
    for (Eigen::Index i = 0; Factor factor : factors) {
      factor.p += change[i++];
      if (factor.size == 2) factor.q += change[i++];
      factor.AppendRoots(moved);
    }
    return moved;
  }

  Roots roots;
  std::vector<Factor> factors;
  Eigen::MatrixXd slopes;  // of each sequence, by p and by q
  Eigen::HouseholderQR<Eigen::MatrixXd> qr;
  Eigen::MatrixXd rotated;  // Q^T data
  double error;
};

// Where the error exceeds `close`, it pays to crawl on along a flat valley.
ExponentialFit Descend(const Eigen::MatrixXd& data, Roots start, Eigen::Index rank, double close) {
  ExponentialFit best(data, std::move(start), rank);
  auto equations = best.NormalEquations();
  double damping = 1e-3;
  for (int trial = 0; trial < (best.error > close ? 250 : 40) && damping < 1e6; ++trial) {
    Eigen::MatrixXd damped = equations.first;
    damped.diagonal() *= 1 + damping;
    const Eigen::LDLT<Eigen::MatrixXd> factorised(damped);
    const Eigen::VectorXd change = factorised.solve(equations.second);
    if (factorised.info() != Eigen::Success || !change.allFinite()) break;
    ExponentialFit next(data, best.Moved(change), rank);
    if (!(next.error < best.error)) {
      damping *= 5;
      continue;
    }
    const bool converged =
        next.error > (next.error > close ? 0.99999 : 0.998) * best.error && damping < 1e-2;
    best = std::move(next);
    if (converged) break;
    equations = best.NormalEquations();
    damping /= 4;
  }
  return best;
}

Roots Minimise(const Eigen::MatrixXd& data, const Roots& start, Eigen::Index rank) {
  // Coordinates are principal components, so no fit beats the sum of those beyond the rank. Further
  // than a factor 2.2 from that in norm, the minimum may be a local one, so a second descent starts
  // from the slowest harmonics of the window.
  const double close =
      2.2 * 2.2 * data.rightCols(data.cols() - rank).squaredNorm() + 1e-9 * data.squaredNorm();
  const ExponentialFit first = Descend(data, start, rank, close);
  if (first.error <= close) return first.roots;
  Roots harmonics(rank % 2, 1);
  for (int j = 1; j <= rank / 2; ++j) {
    harmonics.push_back(std::polar(1.0, 3.0 * j / static_cast<double>(data.rows())));
  }
  const ExponentialFit second = Descend(data, harmonics, rank, close);
  return second.error < first.error ? second.roots : first.roots;
}

}  // namespace

Modes Optimize(const Eigen::MatrixXd& snapshots, const Eigen::VectorXcd& start) {
  Roots roots;
  std::copy_if(start.begin(), start.end(), std::back_inserter(roots),
               [](Complex z) { return z.imag() >= 0; });
  Modes modes{start};
  for (Eigen::Index j = 0; Complex z : Minimise(snapshots.transpose(), roots, start.size())) {
    modes.eigenvalues[j++] = z.imag() == 0 ? z.real() : z;
    if (z.imag() != 0) modes.eigenvalues[j++] = std::conj(z);
  }
  const Eigen::VectorXd steps = WholeSteps(snapshots.cols());
  const Eigen::MatrixXcd evolution =
      Evolution(modes.eigenvalues, steps, steps.maxCoeff()).transpose();
  const Eigen::MatrixXcd target = snapshots.transpose().cast<Complex>();
  modes.vectors = evolution.colPivHouseholderQr().solve(target).transpose();
  for (auto vector : modes.vectors.colwise()) vector.normalize();
  return modes;
}

}  // namespace frg
