#include "server/dmd/product_kernels.h"

#include <algorithm>
#include <vector>

#include "server/numerics/arrays.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/dmd/product_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace frg::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Tiles of 4 x 3 sums fill 16 registers.
constexpr ptrdiff_t kWide = 4;
constexpr ptrdiff_t kNarrow = 3;

using Doubles = std::vector<double, CacheAligned<double>>;

// Copies a block, with zeros up to `rows` rows and a whole number of tiles.
void Widen(const ColumnBlock& block, ptrdiff_t rows, Doubles& wide) {
  wide.resize(rows * (block.columns + kWide));
  for (ptrdiff_t column = 0; column < block.columns; ++column) {
    double* out = &wide[column * rows];
    std::fill(std::copy_n(block.data + column * block.stride, block.rows, out), out + rows, 0);
  }
}

void AddOverlapsSimd(const ColumnBlock& a, const ColumnBlock& b, bool upper_only, double* sums) {
  const hn::ScalableTag<double> d;
  const ptrdiff_t rows = (a.rows + 7) / 8 * 8 | 8;  // an odd number of cache lines
  thread_local Doubles wide_a;
  thread_local Doubles wide_b;
  Widen(a, rows, wide_a);
  if (!upper_only) Widen(b, rows, wide_b);
  for (ptrdiff_t j = 0; j < b.columns; j += kNarrow) {
    const double* right = &(upper_only ? wide_a : wide_b)[j * rows];
    for (ptrdiff_t i = 0; i < (upper_only ? std::min(j + kNarrow, a.columns) : a.columns);
         i += kWide) {
      const double* left = &wide_a[i * rows];
      hn::Vec<decltype(d)> tile[kWide * kNarrow];
      for (auto& sum : tile) sum = Zero(d);
      for (ptrdiff_t row = 0; row < rows; row += Lanes(d)) {
        for (int t = 0; t < kWide * kNarrow; ++t) {
          tile[t] = MulAdd(Load(d, left + t / kNarrow * rows + row),
                           Load(d, right + t % kNarrow * rows + row), tile[t]);
        }
      }
      double totals[kWide * kNarrow];
      for (int t = 0; t < kWide * kNarrow; ++t) totals[t] = GetLane(SumOfLanes(d, tile[t]));
      for (ptrdiff_t x = 0; x < std::min(kWide, a.columns - i); ++x) {
        for (ptrdiff_t y = 0; y < std::min(kNarrow, b.columns - j); ++y) {
          sums[(j + y) * a.columns + i + x] += totals[x * kNarrow + y];
        }
      }
    }
  }
}

// Handles whole tiles from `row` on, and returns where it stopped.
template <int kOutputs, int kVectors, class D>
HWY_INLINE ptrdiff_t MixTiles(D d, const ColumnBlock& a, ptrdiff_t row, const float* weights,
                              float* out, ptrdiff_t out_stride) {
  const auto lanes = static_cast<ptrdiff_t>(Lanes(d));
  for (; row + kVectors * lanes <= a.rows; row += kVectors * lanes) {
    hn::Vec<D> tile[kOutputs * kVectors];
    for (auto& sum : tile) sum = Zero(d);
    for (ptrdiff_t k = 0; k < a.columns; ++k) {
      for (int t = 0; t < kOutputs * kVectors; ++t) {
        tile[t] = MulAdd(Set(d, weights[t / kVectors * a.columns + k]),
                         LoadU(d, a.data + k * a.stride + row + t % kVectors * lanes), tile[t]);
      }
    }
    for (int t = 0; t < kOutputs * kVectors; ++t) {
      StoreU(tile[t], d, out + t / kVectors * out_stride + row + t % kVectors * lanes);
    }
  }
  return row;
}

template <int kOutputs, int kVectors>
void MixOutputs(const ColumnBlock& a, const float* weights, float* out, ptrdiff_t out_stride) {
  const ptrdiff_t row =
      MixTiles<kOutputs, kVectors>(hn::ScalableTag<float>(), a, 0, weights, out, out_stride);
  MixTiles<kOutputs, 1>(hn::CappedTag<float, 1>(), a, row, weights, out, out_stride);
}

void MixColumnsSimd(const ColumnBlock& a, const float* weights, ptrdiff_t outputs, float* out,
                    ptrdiff_t out_stride) {
  ptrdiff_t j = 0;
  for (; j + 6 <= outputs; j += 6) {
    MixOutputs<6, 2>(a, weights + j * a.columns, out + j * out_stride, out_stride);
  }
  for (; j < outputs; ++j) {
    MixOutputs<1, 8>(a, weights + j * a.columns, out + j * out_stride, out_stride);
  }
}

}  // namespace frg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace frg {

HWY_EXPORT(AddOverlapsSimd);
HWY_EXPORT(MixColumnsSimd);

void AddOverlaps(const ColumnBlock& a, const ColumnBlock& b, bool upper_only, double* sums) {
  HWY_DYNAMIC_DISPATCH(AddOverlapsSimd)(a, b, upper_only, sums);
}

void MixColumns(const ColumnBlock& a, const float* weights, ptrdiff_t outputs, float* out,
                ptrdiff_t out_stride) {
  HWY_DYNAMIC_DISPATCH(MixColumnsSimd)(a, weights, outputs, out, out_stride);
}

}  // namespace frg
#endif
