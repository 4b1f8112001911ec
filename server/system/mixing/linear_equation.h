// Solves U before = after U, for several pairs of Hermitian matrices at once. The unknowns are the
// free entries of U, numbered by columns. Solutions come as orthonormal columns over those.
#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <optional>
#include <random>
#include <vector>

#include "common/eigensolver.h"
#include "common/stop.h"
#include "server/system/lattice.h"

namespace frg {

// A linear equation's time grows with the cube of its unknowns. Above the first number they are
// reduced, and the second holds 16 equal pairs of orbitals.
constexpr size_t kManyUnknowns = 400;
constexpr size_t kMostUnknowns = 512;
constexpr size_t kMostRoughUnknowns = 2048;

// A Hermitian matrix in orbitals, and what U must turn it into.
struct Covariant {
  Eigen::MatrixXcd before, after;
};

// Numbers in [-1, 1] that are the same with every standard library.
class GenericNumbers {
 public:
  double operator()() { return 2.0 * static_cast<double>(engine_()) / std::minstd_rand::max() - 1; }
  Complex Pair() { return {(*this)(), (*this)()}; }

 private:
  std::minstd_rand engine_{123456789};
};

using HermitianSolver = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd>;

// The nearest unitary matrix, A (A+ A)^(-1/2). If A is singular, the result is not unitary.
inline Eigen::MatrixXcd NearestUnitary(const Eigen::MatrixXcd& a) {
  const Eigen::MatrixXcd gram = a.adjoint() * a;
  const HermitianSolver solver(gram);
  if (solver.info() != Eigen::Success) return a;  // a bad guess is no error
  const Eigen::MatrixXcd scaled =
      solver.eigenvectors() * solver.eigenvalues().cwiseSqrt().cwiseInverse().asDiagonal();
  const Eigen::MatrixXcd root = scaled * solver.eigenvectors().adjoint();
  return a * root;
}

// Eigen's iteration can stall on many eigenvalues at zero, so this moves them away.
inline HermitianSolver SolveShifted(Eigen::MatrixXcd matrix, double shift,
                                    int options = Eigen::ComputeEigenvectors) {
  matrix.diagonal().array() += shift;
  return Converged(HermitianSolver(matrix, options));
}

// The sum of |U before - after U|^2, as a quadratic form in these `free` entries of U.
inline Eigen::MatrixXcd Defect(const std::vector<Covariant>& covariants,
                               const std::vector<int>& free) {
  const int size = static_cast<int>(covariants[0].before.rows());
  const Eigen::Index unknowns = std::ssize(free);
  Eigen::MatrixXcd gram = Eigen::MatrixXcd::Zero(unknowns, unknowns);
  for (const auto& [before, after] : covariants) {
    const Eigen::MatrixXcd before_squared = before * before;
    const Eigen::MatrixXcd after_squared = after * after;
    for (int u = 0; u < unknowns; ++u) {
      const auto [j, i] = std::div(free[u], size);
      for (int v = 0; v < unknowns; ++v) {
        const auto [l, k] = std::div(free[v], size);
        gram(u, v) += (i == k ? before_squared(l, j) : 0) + (j == l ? after_squared(i, k) : 0) -
                      2.0 * after(i, k) * before(l, j);
      }
    }
  }
  return gram;
}

// The vectors on which that form is at most `noise`, as orthonormal columns.
inline Eigen::MatrixXcd NullSpace(const Eigen::MatrixXcd& gram, double noise) {
  // Rounding can decide which U is found, so the shift is for where it is needed.
  HermitianSolver solver(gram);
  if (solver.info() != Eigen::Success) {
    const double shift = gram.diagonal().real().maxCoeff();
    solver = SolveShifted(gram, shift);
    noise += shift;
  }
  return solver.eigenvectors().leftCols((solver.eigenvalues().array() <= noise).count());
}

// The same by inverse iteration, which is much quicker, but finds no more than a few. Weak hoppings
// give many that are nearly null, so this keeps only those below the widest gap.
inline Eigen::MatrixXcd FewNullVectors(Eigen::MatrixXcd gram, double noise) {
  constexpr int kVectors = 32;
  constexpr int kIterations = 6;
  const double shift = 1e-6 * gram.diagonal().real().maxCoeff();
  gram.diagonal().array() += shift;
  const Eigen::LLT<Eigen::MatrixXcd> factors(gram);
  GenericNumbers generic;
  Eigen::MatrixXcd vectors(gram.rows(), kVectors);
  for (Complex& entry : vectors.reshaped()) entry = generic.Pair();
  for (int i = 0; i < kIterations; ++i) {
    PollStop();
    vectors = NearestUnitary(Converged(factors).solve(vectors));
  }
  if (!vectors.allFinite()) return {};
  const Eigen::MatrixXcd back = vectors.adjoint();
  const HermitianSolver solver = SolveShifted(back * Eigen::MatrixXcd(gram * vectors), 0);
  const Eigen::ArrayXd values = solver.eigenvalues();
  const Eigen::Index count = (values.head(kVectors - 1) <= noise + shift).count();
  if (count == 0) return {};
  Eigen::Index last = 0;
  (values.segment(1, count) / values.head(count)).maxCoeff(&last);
  return vectors * Eigen::MatrixXcd(solver.eigenvectors().leftCols(last + 1));
}

// U takes each eigenspace of a generic covariant on an atom to that of the same eigenvalue on the
// atom's image. In those bases there are far fewer unknowns. Solves for the `entries` that are
// `allowed`, or gives nothing if too many unknowns remain.
inline std::optional<Eigen::MatrixXcd> SolveInEigenbases(const std::vector<Covariant>& covariants,
                                                         const Eigen::MatrixXd& allowed,
                                                         const std::vector<int>& entries,
                                                         double tolerance) {
  const int size = static_cast<int>(allowed.rows());
  GenericNumbers generic;
  Covariant sum{Eigen::MatrixXcd::Zero(size, size), Eigen::MatrixXcd::Zero(size, size)};
  for (const auto& [before, after] : covariants) {
    const double weight = generic();
    sum.before += weight * (before + before * before);
    sum.after += weight * (after + after * after);
  }
  // An atom and its image share a label, which keeps its eigenvalues apart from the others'.
  const auto on_atoms = [&](const Eigen::MatrixXcd& matrix, const Eigen::MatrixXd& same_atom,
                            const Eigen::VectorXd& labels) {
    Eigen::MatrixXcd part = matrix.cwiseProduct(same_atom.cwiseSign());
    part /= std::max(sum.before.norm(), 1e-300);
    part.diagonal() += 4 * labels;
    return SolveShifted(part, 2);
  };
  Eigen::VectorXd labels(size);
  Eigen::VectorXd image_labels(size);
  for (int entry : entries) {
    const auto [a, b] = std::div(entry, size);
    int first = 0;
    allowed.col(a).maxCoeff(&first);
    labels[a] = image_labels[b] = first;
  }
  const HermitianSolver from = on_atoms(sum.before, allowed.transpose() * allowed, labels);
  const HermitianSolver to = on_atoms(sum.after, allowed * allowed.transpose(), image_labels);

  const double gap = std::min(1.0, tolerance + 1e-3);
  std::vector<int> spaces(size);
  for (int i = 1; i < size; ++i) {
    spaces[i] = from.eigenvalues()[i] - from.eigenvalues()[i - 1] > gap ? i : spaces[i - 1];
  }
  std::vector<int> free;
  for (int i = 0; i < size * size; ++i) {
    if (spaces[i / size] == spaces[i % size]) free.push_back(i);
  }
  if (free.size() > kMostUnknowns) return std::nullopt;
  const auto between = [](const Eigen::MatrixXcd& left, const Eigen::MatrixXcd& middle,
                          const Eigen::MatrixXcd& right) -> Eigen::MatrixXcd {
    return Eigen::MatrixXcd(left * middle) * right;
  };
  const Eigen::MatrixXcd from_back = from.eigenvectors().adjoint();
  const Eigen::MatrixXcd to_back = to.eigenvectors().adjoint();
  std::vector<Covariant> turned;
  turned.reserve(covariants.size());
  for (const auto& [before, after] : covariants) {
    turned.push_back({between(from_back, before, from.eigenvectors()),
                      between(to_back, after, to.eigenvectors())});
  }
  const Eigen::MatrixXcd found = NullSpace(Defect(turned, free), tolerance * tolerance);
  Eigen::MatrixXcd solutions(std::ssize(entries), found.cols());
  for (int i = 0; i < found.cols(); ++i) {
    Eigen::MatrixXcd matrix = Eigen::MatrixXcd::Zero(size, size);
    matrix.reshaped()(free) = found.col(i);
    solutions.col(i) = between(to.eigenvectors(), matrix, from_back).reshaped()(entries);
  }
  return solutions;
}

}  // namespace frg
