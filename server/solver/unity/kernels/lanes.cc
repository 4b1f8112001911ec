#include "server/solver/unity/kernels/lanes.h"

#include <algorithm>

#include "server/numerics/arrays.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/solver/unity/kernels/lanes.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace frg::unity::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr size_t kWidth = hn::MaxLanes(kTag);

// The real symmetric matrix that stands for a Hermitian A + i B: A, or else [[A, -B], [B, A]].
HWY_INLINE void Unpack(int size, bool is_real, size_t stride, const float* entries, float* dense) {
  const size_t order = is_real ? size : 2 * size;
  const auto set = [&](int i, int j, Vector value) HWY_ATTR {
    Store(value, kTag, dense + (i * order + j) * kWidth);
    Store(value, kTag, dense + (j * order + i) * kWidth);
  };
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j <= i; ++j, entries += stride) {
      set(i, j, Load(kTag, entries));
      if (!is_real) set(size + i, size + j, Load(kTag, entries));
    }
  }
  for (int i = 0; !is_real && i < size; ++i) {
    set(size + i, i, Zero(kTag));
    for (int j = 0; j < i; ++j, entries += stride) {
      set(size + i, j, Load(kTag, entries));
      set(size + j, i, Neg(Load(kTag, entries)));
    }
  }
}

// Calls take(i, j, row i of a . row j of b) for all i and j, or for j <= i only. A tile of 4 x 3
// sums fits the 16 registers of AVX2.
template <bool kLowerOnly, typename Take>
HWY_INLINE void DotRows(const float* a, int a_rows, const float* b, int b_rows, size_t length,
                        const Take& take) {
  constexpr int kRows = 4;
  constexpr int kColumns = 3;
  for (int i0 = 0; i0 < a_rows; i0 += kRows) {
    const float* left[kRows];
    for (int i = 0; i < kRows; ++i) left[i] = a + std::min(i0 + i, a_rows - 1) * length * kWidth;
    const int columns = kLowerOnly ? std::min(b_rows, i0 + kRows) : b_rows;
    for (int j0 = 0; j0 < columns; j0 += kColumns) {
      const float* right[kColumns];
      Vector sums[kRows][kColumns];
      for (int j = 0; j < kColumns; ++j) {
        right[j] = b + std::min(j0 + j, b_rows - 1) * length * kWidth;
        for (auto& row : sums) row[j] = Zero(kTag);
      }
      for (size_t k = 0; k < length * kWidth; k += kWidth) {
        for (int i = 0; i < kRows; ++i) {
          const Vector factor = Load(kTag, left[i] + k);
          for (int j = 0; j < kColumns; ++j) {
            sums[i][j] = MulAdd(factor, Load(kTag, right[j] + k), sums[i][j]);
          }
        }
      }
      for (int i = 0; i < kRows; ++i) {
        for (int j = 0; j < kColumns; ++j) {
          if (i0 + i < a_rows && j0 + j < (kLowerOnly ? i0 + i + 1 : b_rows)) {
            take(i0 + i, j0 + j, sums[i][j]);
          }
        }
      }
    }
  }
}

float* Scratch(size_t floats) {
  thread_local Floats scratch;
  if (scratch.size() < floats) scratch.resize(floats);
  return scratch.data();
}

void LadderGainSimd(int size, bool is_real, size_t stride, const float* coupling, const float* loop,
                    float* gain) {
  const int order = is_real ? size : 2 * size;
  const size_t square = kWidth * order * order;
  float* w = Scratch(3 * square);
  float* l = w + square;
  float* product = l + square;  // the first `size` rows of W L
  for (size_t lane = 0; lane < 16; lane += kWidth) {
    Unpack(size, is_real, stride, coupling + lane, w);
    Unpack(size, is_real, stride, loop + lane, l);
    DotRows<false>(w, size, l, order, order, [&](size_t i, size_t j, Vector sum) HWY_ATTR {
      Store(sum, kTag, product + (i * order + j) * kWidth);
    });
    DotRows<true>(w, size, product, size, order, [&](size_t i, size_t j, Vector sum) HWY_ATTR {
      Store(Neg(sum), kTag, gain + lane + (i * (i + 1) / 2 + j) * stride);
    });
    if (is_real) continue;
    // Rows size + 1, size + 2, ... of the real form give the imaginary parts below the diagonal.
    float* imaginary = gain + lane + stride * size * (size + 1) / 2;
    DotRows<true>(w + kWidth * (size + 1) * order, size - 1, product, size, order,
                  [&](size_t i, size_t j, Vector sum) HWY_ATTR {
                    Store(Neg(sum), kTag, imaginary + (i * (i + 1) / 2 + j) * stride);
                  });
  }
}

void ResponseGainSimd(int size, bool is_real, size_t stride, const float* coupling,
                      const float* loop, int rows, const float* sources, float* gain) {
  const int order = is_real ? size : 2 * size;
  const size_t components = static_cast<size_t>(rows) * order;
  float* h = Scratch(kWidth * (2 * components + order * order));
  float* loop_h = h + kWidth * components;
  float* matrix = loop_h + kWidth * components;
  for (size_t lane = 0; lane < 16; lane += kWidth) {
    for (size_t i = 0; i < components; ++i) {
      Store(Load(kTag, sources + lane + i * stride), kTag, h + i * kWidth);
    }
    Unpack(size, is_real, stride, loop + lane, matrix);
    DotRows<false>(h, rows, matrix, order, order, [&](size_t i, size_t j, Vector sum) HWY_ATTR {
      Store(sum, kTag, loop_h + (i * order + j) * kWidth);
    });
    Unpack(size, is_real, stride, coupling + lane, matrix);
    DotRows<false>(loop_h, rows, matrix, order, order,
                   [&](size_t i, size_t j, Vector sum)
                       HWY_ATTR { Store(Neg(sum), kTag, gain + lane + (i * order + j) * stride); });
    DotRows<false>(h, rows, loop_h, rows, order, [&](size_t i, size_t j, Vector sum) HWY_ATTR {
      Store(sum, kTag, gain + lane + (components + i * rows + j) * stride);
    });
  }
}

void ProjectOnWavesSimd(size_t stride, const float* values, const float* waves,
                        absl::Span<const int> rows, float* moments) {
  for (int row : rows) {
    const float* wave = waves + row * stride;
    Vector sum = Zero(kTag);
    for (size_t q = 0; q < stride; q += kWidth) {
      sum = MulAdd(Load(kTag, values + q), Load(kTag, wave + q), sum);
    }
    *moments++ = GetLane(SumOfLanes(kTag, sum));
  }
}

void AddWavesSimd(size_t stride, const float* amplitudes, const float* waves,
                  absl::Span<const int> rows, float* values) {
  for (size_t q = 0; q < stride; q += kWidth) {
    Vector sum = Load(kTag, values + q);
    for (size_t i = 0; i < rows.size(); ++i) {
      sum = MulAdd(Set(kTag, amplitudes[i]), Load(kTag, waves + rows[i] * stride + q), sum);
    }
    Store(sum, kTag, values + q);
  }
}

}  // namespace frg::unity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace frg::unity {

HWY_EXPORT(LadderGainSimd);
HWY_EXPORT(ResponseGainSimd);
HWY_EXPORT(ProjectOnWavesSimd);
HWY_EXPORT(AddWavesSimd);

void LadderGain(int size, bool is_real, size_t stride, const float* coupling, const float* loop,
                float* gain) {
  HWY_DYNAMIC_DISPATCH(LadderGainSimd)(size, is_real, stride, coupling, loop, gain);
}

void ResponseGain(int size, bool is_real, size_t stride, const float* coupling, const float* loop,
                  int rows, const float* sources, float* gain) {
  HWY_DYNAMIC_DISPATCH(ResponseGainSimd)
  (size, is_real, stride, coupling, loop, rows, sources, gain);
}

void ProjectOnWaves(size_t stride, const float* values, const float* waves,
                    absl::Span<const int> rows, float* moments) {
  HWY_DYNAMIC_DISPATCH(ProjectOnWavesSimd)(stride, values, waves, rows, moments);
}

void AddWaves(size_t stride, const float* amplitudes, const float* waves,
              absl::Span<const int> rows, float* values) {
  HWY_DYNAMIC_DISPATCH(AddWavesSimd)(stride, amplitudes, waves, rows, values);
}

}  // namespace frg::unity
#endif
