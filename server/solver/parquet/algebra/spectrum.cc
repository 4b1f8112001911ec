#include "server/solver/parquet/algebra/spectrum.h"

#include <Eigen/Eigenvalues>

#include "common/eigensolver.h"

namespace frg::parquet {

Spectrum::Spectrum(const Eigen::MatrixXcd& matrix) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(matrix);
  values = Converged(solver).eigenvalues();
  vectors = solver.eigenvectors();
}

Eigen::MatrixXcd Spectrum::With(const Eigen::VectorXd& others) const {
  const Eigen::MatrixXcd scaled = vectors * others.asDiagonal();
  return scaled.lazyProduct(vectors.adjoint());
}

}  // namespace frg::parquet
