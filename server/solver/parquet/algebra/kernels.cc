#include "server/solver/parquet/algebra/kernels.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/solver/parquet/algebra/kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace frg::parquet::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

#if HWY_TARGET == HWY_SCALAR

void ProductSimd(const Input& a, const Input& b, const Output& c, bool adds) {
  for (ptrdiff_t j = 0; j < c.columns; ++j) {
    for (ptrdiff_t i = 0; i < c.rows; ++i) {
      Number sum = adds ? c(i, j) : 0;
      for (ptrdiff_t k = 0; k < a.columns; ++k) sum += a(i, k) * b(k, j);
      c(i, j) = sum;
    }
  }
}

#else

// The tile of c at (row, column). With x from a and y from b, x y = x Re y + (i x) Im y.
template <int kVectors, int kColumns, class D>
HWY_INLINE void Tile(D d, const Input& a, const Input& b, const Output& c, bool adds, ptrdiff_t row,
                     ptrdiff_t column) {
  const auto signs = OddEven(Zero(d), Set(d, -0.0F));
  const ptrdiff_t lanes = Lanes(d);
  const ptrdiff_t out_stride = 2 * c.stride;
  auto* out = reinterpret_cast<float*>(&c(row, column));
  hn::Vec<D> sums[kColumns][kVectors];
  for (int j = 0; j < kColumns; ++j) {
    for (int v = 0; v < kVectors; ++v) {
      sums[j][v] = adds ? LoadU(d, out + j * out_stride + v * lanes) : Zero(d);
    }
  }
  for (ptrdiff_t k = 0; k < a.columns; ++k) {
    hn::Vec<D> x[kVectors];
    hn::Vec<D> turned[kVectors];
    for (int v = 0; v < kVectors; ++v) {
      x[v] = LoadU(d, reinterpret_cast<const float*>(&a(row, k)) + v * lanes);
      turned[v] = Xor(Reverse2(d, x[v]), signs);
    }
    for (int j = 0; j < kColumns; ++j) {
      const auto* y = reinterpret_cast<const float*>(&b(k, column + j));
      for (int v = 0; v < kVectors; ++v) {
        sums[j][v] = MulAdd(turned[v], Set(d, y[1]), MulAdd(x[v], Set(d, y[0]), sums[j][v]));
      }
    }
  }
  for (int j = 0; j < kColumns; ++j) {
    for (int v = 0; v < kVectors; ++v) StoreU(sums[j][v], d, out + j * out_stride + v * lanes);
  }
}

// Covers the rows from `row` on with the tallest tiles that fit.
template <int kColumns, int kVectors = 2, size_t kLanes = 16>
HWY_INLINE void Tiles(const Input& a, const Input& b, const Output& c, bool adds, ptrdiff_t row,
                      ptrdiff_t column) {
  constexpr hn::CappedTag<float, kLanes> kTag;
  constexpr size_t kWidth = hn::MaxLanes(kTag);
  constexpr ptrdiff_t kRows = kVectors * kWidth / 2;
  for (; row + kRows <= c.rows; row += kRows) {
    Tile<kVectors, kColumns>(kTag, a, b, c, adds, row, column);
  }
  if constexpr (kRows > 1) {
    Tiles<kColumns, 1, kVectors == 2 ? kWidth : kWidth / 2>(a, b, c, adds, row, column);
  }
}

void ProductSimd(const Input& a, const Input& b, const Output& c, bool adds) {
  ptrdiff_t column = 0;
  for (; column + 4 <= c.columns; column += 4) Tiles<4>(a, b, c, adds, 0, column);
  for (; column < c.columns; ++column) Tiles<1>(a, b, c, adds, 0, column);
}

#endif

}  // namespace frg::parquet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace frg::parquet {
namespace {

HWY_EXPORT(ProductSimd);

// The columns from `begin` to `end` take the elimination that `count` columns from `first` hold.
void Propagate(const Output& a, ptrdiff_t first, ptrdiff_t count, ptrdiff_t begin, ptrdiff_t end,
               Number* scratch) {
  if (begin == end) return;
  Number* saved = scratch;
  for (ptrdiff_t j = begin; j < end; ++j) {
    for (ptrdiff_t i = first; i < first + count; ++i) *saved++ = std::exchange(a(i, j), 0);
  }
  MultiplyAdd({&a(0, first), a.rows, count, a.stride}, {scratch, count, end - begin, count},
              {&a(0, begin), a.rows, end - begin, a.stride});
}

// Eliminates with the pivots from `begin` to `end`, within their own columns.
float Eliminate(const Output& a, ptrdiff_t begin, ptrdiff_t end, Number* scratch) {
  if (end - begin == 1) {
    const Number pivot = std::exchange(a(begin, begin), -1);
    const Number factor = -std::conj(pivot) / std::norm(pivot);
    const Output column(&a(0, begin), a.rows, 1, a.stride);
    Multiply({column.data, a.rows, 1, a.stride}, {&factor, 1, 1, 1}, column);
    return pivot.real();
  }
  const ptrdiff_t step = end - begin > 64 ? 32 : end - begin > 4 ? 4 : 1;
  float lowest = INFINITY;
  for (ptrdiff_t first = begin; first < end; first += step) {
    const ptrdiff_t count = std::min(step, end - first);
    lowest = std::min(lowest, Eliminate(a, first, first + count, scratch));
    Propagate(a, first, count, begin, first, scratch);
    Propagate(a, first, count, first + count, end, scratch);
  }
  return lowest;
}

}  // namespace

void Multiply(const Input& a, const Input& b, const Output& c) {
  HWY_DYNAMIC_DISPATCH(ProductSimd)(a, b, c, false);
}

void MultiplyAdd(const Input& a, const Input& b, const Output& c) {
  HWY_DYNAMIC_DISPATCH(ProductSimd)(a, b, c, true);
}

float Invert(const Output& a) {
  thread_local std::vector<Number> scratch;
  scratch.resize(std::max<size_t>(scratch.size(), 64 * a.rows));
  return Eliminate(a, 0, a.rows, scratch.data());
}

}  // namespace frg::parquet
#endif
