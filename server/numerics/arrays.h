// Passes over long float arrays.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

#include "absl/types/span.h"

namespace frg {

// Starts arrays on a cache line, so that no SIMD load straddles two.
template <typename T>
struct CacheAligned {
  using value_type = T;
  static constexpr std::align_val_t kLine{64};
  CacheAligned() = default;
  template <typename U>
  explicit CacheAligned(const CacheAligned<U>& /*other*/) {}
  T* allocate(size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), kLine)); }
  void deallocate(T* data, size_t /*count*/) { ::operator delete(data, kLine); }
  bool operator==(const CacheAligned&) const = default;
};

using Floats = std::vector<float, CacheAligned<float>>;

struct Scaled {
  float weight;
  const float* values;
};

// out[i] = sum over terms of weight * values[i].
void Combine(absl::Span<const Scaled> terms, absl::Span<float> out);

// max |values|, or infinity if one of them is not finite.
float MaxAbs(absl::Span<const float> values);

// max |error| / (1 + |values|), or infinity if one of them is not finite.
float MaxScaledError(absl::Span<const float> error, const float* values);

}  // namespace frg
