#include "server/numerics/arrays.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "server/numerics/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/numerics/arrays.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace frg::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Handles whole groups of kVectors vectors from `i` on, and returns where it stopped.
template <int kVectors, class D>
HWY_INLINE size_t CombineVectors(D d, absl::Span<const Scaled> terms, size_t i, size_t end,
                                 float* out) {
  for (; i + kVectors * Lanes(d) <= end; i += kVectors * Lanes(d)) {
    hn::Vec<D> sums[kVectors];
    for (auto& sum : sums) sum = Zero(d);
    for (const Scaled& term : terms) {
      for (int v = 0; v < kVectors; ++v) {
        sums[v] = MulAdd(Set(d, term.weight), LoadU(d, term.values + i + v * Lanes(d)), sums[v]);
      }
    }
    for (int v = 0; v < kVectors; ++v) StoreU(sums[v], d, out + i + v * Lanes(d));
  }
  return i;
}

void CombineSimd(absl::Span<const Scaled> terms, size_t begin, size_t end, float* out) {
  begin = CombineVectors<8>(hn::ScalableTag<float>(), terms, begin, end, out);
  CombineVectors<1>(hn::CappedTag<float, 1>(), terms, begin, end, out);
}

// max |x| / (1 + |scales|), where null scales are zero. Max drops NaNs, so a sum of 0 x keeps them.
template <class D>
HWY_INLINE float MaxOfVectors(D d, const float* x, const float* scales, size_t begin, size_t end) {
  auto largest = Zero(d);
  auto poison = Zero(d);
  for (size_t i = begin; i < end; i += Lanes(d)) {
    auto value = Abs(LoadU(d, x + i));
    if (scales != nullptr) {
      const auto scale = Add(Set(d, 1.0F), Abs(LoadU(d, scales + i)));
      value = MulAdd(Zero(d), scale, Div(value, scale));
    }
    largest = Max(largest, value);
    poison = Add(poison, Mul(Zero(d), value));
  }
  return GetLane(SumOfLanes(d, poison)) == 0 ? GetLane(MaxOfLanes(d, largest))
                                             : std::numeric_limits<float>::infinity();
}

float MaxSimd(absl::Span<const float> x, const float* scales) {
  const hn::ScalableTag<float> d;
  const size_t whole = x.size() - x.size() % Lanes(d);
  return std::max(MaxOfVectors(d, x.data(), scales, 0, whole),
                  MaxOfVectors(hn::CappedTag<float, 1>(), x.data(), scales, whole, x.size()));
}

}  // namespace frg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace frg {

HWY_EXPORT(CombineSimd);
HWY_EXPORT(MaxSimd);

void Combine(absl::Span<const Scaled> terms, absl::Span<float> out) {
  constexpr size_t kPiece = 4096;
  ParallelFor(static_cast<int>((out.size() + kPiece - 1) / kPiece), kPiece * terms.size() / 4,
              [&](size_t piece) {
                const size_t end = std::min(out.size(), (piece + 1) * kPiece);
                HWY_DYNAMIC_DISPATCH(CombineSimd)(terms, piece * kPiece, end, out.data());
              });
}

float MaxAbs(absl::Span<const float> values) {
  return HWY_DYNAMIC_DISPATCH(MaxSimd)(values, nullptr);
}

float MaxScaledError(absl::Span<const float> error, const float* values) {
  return HWY_DYNAMIC_DISPATCH(MaxSimd)(error, values);
}

}  // namespace frg
#endif
