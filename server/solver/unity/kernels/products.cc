#include "server/solver/unity/kernels/products.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/solver/unity/kernels/products.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace frg::unity::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Adds the terms from `begin` to `end` to a tile of kProductRows rows and kVectors vectors.
template <int kVectors, class D>
HWY_INLINE void AddTile(D d, size_t begin, size_t end, size_t inner, size_t columns, const float* a,
                        const float* b, float* c) {
  hn::Vec<D> sums[kProductRows][kVectors];
  for (auto& row : sums) {
    for (auto& sum : row) sum = Zero(d);
  }
  for (size_t k = begin; k < end; ++k) {
    for (int i = 0; i < kProductRows; ++i) {
      const auto factor = Set(d, a[i * inner + k]);
      for (int v = 0; v < kVectors; ++v) {
        sums[i][v] = MulAdd(factor, Load(d, b + k * columns + v * Lanes(d)), sums[i][v]);
      }
    }
  }
  for (int i = 0; i < kProductRows; ++i) {
    for (int v = 0; v < kVectors; ++v) {
      float* out = c + i * columns + v * Lanes(d);
      Store(Add(Load(d, out), sums[i][v]), d, out);
    }
  }
}

void AddProductSimd(size_t rows, size_t inner, size_t columns, const float* a, const float* b,
                    float* c) {
  constexpr size_t kTermsInCache = 128;
  const hn::CappedTag<float, 16> d;
  for (size_t begin = 0; begin < inner; begin += kTermsInCache) {
    const size_t end = std::min(inner, begin + kTermsInCache);
    for (size_t j = 0; j < columns;) {
      // Only AVX-512 has the registers for a wide tile.
      const bool wide = Lanes(d) == 16 && j + 4 * Lanes(d) <= columns;
      for (size_t i = 0; i < rows; i += kProductRows) {
        const auto add_tile = wide ? AddTile<4, decltype(d)> : AddTile<2, decltype(d)>;
        add_tile(d, begin, end, inner, columns, a + i * inner, b + j, c + i * columns + j);
      }
      j += (wide ? 4 : 2) * Lanes(d);
    }
  }
}

void AddPlaneProductsSimd(absl::Span<const RowMove> rows, int length,
                          absl::Span<const PlaneProduct> terms, float* out) {
  const hn::CappedTag<float, 16> d;
  // The terms come in pairs.
  for (size_t t = 0; t < terms.size(); t += 2) {
    const PlaneProduct a = terms[t];
    const PlaneProduct b = terms[t + 1];
    for (const auto [from, to] : rows) {
      for (int i = 0; i < length; i += static_cast<int>(Lanes(d))) {
        const int x = from + i;
        auto sum = Load(d, out + to + i);
        sum = MulAdd(Set(d, a.sign), Mul(LoadU(d, a.first + x), LoadU(d, a.second + x)), sum);
        sum = MulAdd(Set(d, b.sign), Mul(LoadU(d, b.first + x), LoadU(d, b.second + x)), sum);
        Store(sum, d, out + to + i);
      }
    }
  }
}

// One vector of rows after another, in kColumns columns.
template <int kColumns>
HWY_INLINE void AddDoubleColumns(size_t rows, size_t inner, const double* a, const double* b,
                                 double* c) {
  const hn::CappedTag<double, kDoubleRows> d;
  for (size_t i = 0; i < rows; i += Lanes(d)) {
    hn::Vec<decltype(d)> sums[kColumns];
    for (int j = 0; j < kColumns; ++j) sums[j] = LoadU(d, c + j * rows + i);
    for (size_t k = 0; k < inner; ++k) {
      const auto column = LoadU(d, a + k * rows + i);
      for (int j = 0; j < kColumns; ++j)
        sums[j] = MulAdd(column, Set(d, b[j * inner + k]), sums[j]);
    }
    for (int j = 0; j < kColumns; ++j) StoreU(sums[j], d, c + j * rows + i);
  }
}

void AddDoubleProductSimd(size_t rows, size_t inner, size_t columns, const double* a,
                          const double* b, double* c) {
  constexpr int kTile = 6;
  size_t j = 0;
  for (; j + kTile <= columns; j += kTile) {
    AddDoubleColumns<kTile>(rows, inner, a, b + j * inner, c + j * rows);
  }
  for (; j < columns; ++j) AddDoubleColumns<1>(rows, inner, a, b + j * inner, c + j * rows);
}

// The compiler vectorises these two for each target.
void GeometricSumsSimd(int count, std::complex<double> numerator, std::complex<double> factor,
                       Parts<const double> a, Parts<const double> b, float* HWY_RESTRICT real,
                       float* HWY_RESTRICT imaginary) {
  const auto top_real = static_cast<float>(numerator.real());
  const auto top_imaginary = static_cast<float>(numerator.imag());
  for (int i = 0; i < count; ++i) {
    const double ab_real = a.real[i] * b.real[i] - a.imaginary[i] * b.imaginary[i];
    const double ab_imaginary = a.real[i] * b.imaginary[i] + a.imaginary[i] * b.real[i];
    const auto x = static_cast<float>(1 - factor.real() * ab_real + factor.imag() * ab_imaginary);
    const auto y = static_cast<float>(factor.real() * ab_imaginary + factor.imag() * ab_real);
    const float scale = 1 / (x * x + y * y);  // the denominator is x - i y
    real[i] = (top_real * x - top_imaginary * y) * scale;
    imaginary[i] = (top_real * y + top_imaginary * x) * scale;
  }
}

void AddProductsSimd(int count, Parts<const float> a, Parts<const float> b,
                     float* HWY_RESTRICT real, float* HWY_RESTRICT imaginary) {
  for (int i = 0; i < count; ++i) {
    real[i] += a.real[i] * b.real[i] - a.imaginary[i] * b.imaginary[i];
    imaginary[i] += a.real[i] * b.imaginary[i] + a.imaginary[i] * b.real[i];
  }
}

}  // namespace frg::unity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace frg::unity {

HWY_EXPORT(AddProductSimd);
HWY_EXPORT(AddPlaneProductsSimd);
HWY_EXPORT(AddDoubleProductSimd);
HWY_EXPORT(GeometricSumsSimd);
HWY_EXPORT(AddProductsSimd);

void AddProduct(int rows, int inner, int columns, const float* a, const float* b, float* c) {
  HWY_DYNAMIC_DISPATCH(AddProductSimd)(rows, inner, columns, a, b, c);
}

void AddPlaneProducts(absl::Span<const RowMove> rows, int length,
                      absl::Span<const PlaneProduct> terms, float* out) {
  HWY_DYNAMIC_DISPATCH(AddPlaneProductsSimd)(rows, length, terms, out);
}

void AddDoubleProduct(size_t rows, size_t inner, size_t columns, const double* a, const double* b,
                      double* c) {
  HWY_DYNAMIC_DISPATCH(AddDoubleProductSimd)(rows, inner, columns, a, b, c);
}

void GeometricSums(int count, std::complex<double> numerator, std::complex<double> factor,
                   Parts<const double> a, Parts<const double> b, Parts<float> out) {
  HWY_DYNAMIC_DISPATCH(GeometricSumsSimd)(count, numerator, factor, a, b, out.real, out.imaginary);
}

void AddProducts(int count, Parts<const float> a, Parts<const float> b, Parts<float> out) {
  HWY_DYNAMIC_DISPATCH(AddProductsSimd)(count, a, b, out.real, out.imaginary);
}

}  // namespace frg::unity
#endif
