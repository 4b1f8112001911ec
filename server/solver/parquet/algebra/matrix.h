#pragma once

#include <Eigen/Core>

#include "server/solver/parquet/algebra/kernels.h"

namespace frg::parquet {

using Matrix = Eigen::MatrixXcf;

inline Matrix ProductOf(const Matrix& a, const Matrix& b) {
  Matrix product(a.rows(), b.cols());
  Multiply(a, b, product);
  return product;
}

}  // namespace frg::parquet
