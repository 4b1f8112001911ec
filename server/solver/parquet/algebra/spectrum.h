// The one use of Eigen's eigensolver, which is slow to compile.
#pragma once

#include <Eigen/Core>

namespace frg::parquet {

// Of a Hermitian matrix.
struct Spectrum {
  explicit Spectrum(const Eigen::MatrixXcd& matrix);

  // The matrix with the same eigenvectors and these eigenvalues.
  Eigen::MatrixXcd With(const Eigen::VectorXd& others) const;

  Eigen::VectorXd values;  // ascending
  Eigen::MatrixXcd vectors;
};

}  // namespace frg::parquet
