// Products and linear systems of complex matrices with tens of rows. Eigen is compiled for the
// oldest processors, and is several times slower at these than a kernel for the present one.
//
// Both come down to one real product: b's real and imaginary parts are the weights of the columns
// of a and i a, each read as a real vector of twice the length.
#pragma once

#include <Eigen/Core>
#include <vector>

namespace frg::unity {

// Holds the work space. Results may overwrite arguments.
class SmallAlgebra {
 public:
  // out = a b
  void Multiply(const Eigen::MatrixXcd& a, const Eigen::MatrixXcd& b, Eigen::MatrixXcd& out);

  // out = a^-1 b, by Gauss-Jordan elimination with partial pivoting.
  void Solve(const Eigen::MatrixXcd& a, const Eigen::MatrixXcd& b, Eigen::MatrixXcd& out);

 private:
  // The first two are padded with rows of zeros.
  Eigen::MatrixXcd columns_, sums_;
  Eigen::RowVectorXcd pivot_row_;
  std::vector<int> rows_;  // the pivots so far, and then the others
};

}  // namespace frg::unity
