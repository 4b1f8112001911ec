// The kernels of the loops and of small_algebra.h.
#pragma once

#include <complex>
#include <cstddef>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"

namespace frg::unity {

inline constexpr int kProductRows = 4;
inline constexpr int kProductColumns = 32;

// c += a b, all by rows and without gaps. `rows` and `columns` are multiples of those above, and b
// and c start on a cache line.
void AddProduct(int rows, int inner, int columns, const float* a, const float* b, float* c);

constexpr int RoundedUp(int count, int multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

// a b, without the library's care for infinities.
inline std::complex<float> Times(std::complex<float> a, std::complex<float> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

// The sum of a conj(b), from the 2 x 2 block of a real product that has the parts of a as its rows
// and those of b as its columns.
inline std::complex<float> WithConjugate(const float* block, size_t columns) {
  return {block[0] + block[columns + 1], block[columns] - block[1]};
}

struct PlaneProduct {
  const float *first, *second;
  float sign;
};
using PlaneProducts = absl::InlinedVector<PlaneProduct, 4>;

struct RowMove {
  int from, to;
};

// For each row and each i below `length`, a multiple of 16:
// out[to + i] += the sum over `terms` of sign first[from + i] second[from + i].
void AddPlaneProducts(absl::Span<const RowMove> rows, int length,
                      absl::Span<const PlaneProduct> terms, float* out);

inline constexpr int kDoubleRows = 8;

// c += a b, all by columns and without gaps. `rows` is a multiple of kDoubleRows.
void AddDoubleProduct(size_t rows, size_t inner, size_t columns, const double* a, const double* b,
                      double* c);

// Complex numbers, one for each line, with the real and the imaginary parts apart.
template <typename Real>
struct Parts {
  Real* real;
  Real* imaginary;
};

// out = numerator / (1 - factor a b). The denominator is small near the Fermi surface, and so is
// formed in double precision.
void GeometricSums(int count, std::complex<double> numerator, std::complex<double> factor,
                   Parts<const double> a, Parts<const double> b, Parts<float> out);

// out += a b
void AddProducts(int count, Parts<const float> a, Parts<const float> b, Parts<float> out);

}  // namespace frg::unity
