#include "server/solver/unity/loops/small_algebra.h"

#include <algorithm>
#include <complex>
#include <numeric>

#include "server/solver/unity/kernels/products.h"

namespace frg::unity {
namespace {

Eigen::Index PaddedRows(Eigen::Index rows) {
  constexpr int kMultiple = kDoubleRows / 2;
  return (rows + kMultiple - 1) / kMultiple * kMultiple;
}

// Fills each odd column with i times the one before it.
void AddTurnedColumns(Eigen::MatrixXcd& columns) {
  for (Eigen::Index j = 0; j < columns.cols(); j += 2) {
    for (Eigen::Index i = 0; i < columns.rows(); ++i) {
      columns(i, j + 1) = {-columns(i, j).imag(), columns(i, j).real()};
    }
  }
}

// sums += a b, where `columns` holds those of a and i a, and b has `count` columns.
void AddComplexProduct(const Eigen::MatrixXcd& columns, const std::complex<double>* b,
                       Eigen::Index count, std::complex<double>* sums) {
  AddDoubleProduct(2 * columns.rows(), columns.cols(), count,
                   reinterpret_cast<const double*>(columns.data()),
                   reinterpret_cast<const double*>(b), reinterpret_cast<double*>(sums));
}

}  // namespace

void SmallAlgebra::Multiply(const Eigen::MatrixXcd& a, const Eigen::MatrixXcd& b,
                            Eigen::MatrixXcd& out) {
  columns_.setZero(PaddedRows(a.rows()), 2 * a.cols());
  for (Eigen::Index j = 0; j < a.cols(); ++j) columns_.col(2 * j).head(a.rows()) = a.col(j);
  AddTurnedColumns(columns_);
  sums_.setZero(columns_.rows(), b.cols());
  AddComplexProduct(columns_, b.data(), b.cols(), sums_.data());
  out = sums_.topRows(a.rows());
}

void SmallAlgebra::Solve(const Eigen::MatrixXcd& a, const Eigen::MatrixXcd& b,
                         Eigen::MatrixXcd& out) {
  const Eigen::Index size = a.rows();
  sums_.setZero(PaddedRows(size), size + b.cols());
  sums_.topRows(size) << a, b;
  columns_.resize(sums_.rows(), 2);
  pivot_row_.resize(sums_.cols());
  rows_.resize(size);
  std::iota(rows_.begin(), rows_.end(), 0);
  for (Eigen::Index step = 0; step < size; ++step) {
    const auto magnitude = [&](int row) { return std::norm(sums_(row, step)); };
    std::swap(rows_[step],
              *std::ranges::max_element(rows_.begin() + step, rows_.end(), {}, magnitude));
    const int pivot = rows_[step];
    const std::complex<double> inverse = std::conj(sums_(pivot, step)) / magnitude(pivot);
    // The pivot's row is taken out, and comes back divided by the pivot.
    columns_.col(0) = -inverse * sums_.col(step);
    columns_(pivot, 0) = inverse;
    AddTurnedColumns(columns_);
    const Eigen::Index rest = sums_.cols() - step - 1;
    pivot_row_.head(rest) = sums_.row(pivot).tail(rest);
    sums_.row(pivot).tail(rest).setZero();
    AddComplexProduct(columns_, pivot_row_.data(), rest, &sums_(0, step + 1));
  }
  out.resize(size, b.cols());
  for (Eigen::Index i = 0; i < size; ++i) out.row(i) = sums_.row(rows_[i]).tail(b.cols());
}

}  // namespace frg::unity
