// Dense complex algebra in single precision, with the widest vectors that the processor has.
#pragma once

#include <complex>
#include <cstddef>

namespace frg::parquet {

using Number = std::complex<float>;

// A matrix by columns, in memory that it does not own.
template <typename Entry>
struct Strided {
  Strided(Entry* data, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t stride)
      : data(data), rows(rows), columns(columns), stride(stride) {}
  // Of an Eigen matrix or block.
  template <typename Dense>
  requires requires(Dense dense) { dense.outerStride(); }
  Strided(Dense&& dense)  // NOLINT(bugprone-forwarding-reference-overload)
      : Strided(dense.data(), dense.rows(), dense.cols(), dense.outerStride()) {}

  Entry& operator()(ptrdiff_t row, ptrdiff_t column) const { return data[row + column * stride]; }

  Entry* data;
  ptrdiff_t rows, columns, stride;
};
using Input = Strided<const Number>;
using Output = Strided<Number>;

// c = a b
void Multiply(const Input& a, const Input& b, const Output& c);
// c += a b
void MultiplyAdd(const Input& a, const Input& b, const Output& c);

// Gauss-Jordan elimination in place and without exchanges, for matrices whose diagonal dominates.
// Returns the lowest real part of a pivot. The pivots' product is the determinant, so this is not
// positive once a real eigenvalue has passed through zero.
float Invert(const Output& a);

}  // namespace frg::parquet
