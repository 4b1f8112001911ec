// The inner loop of the loop table.
#pragma once

#include <array>
#include <cstddef>

#include "absl/types/span.h"

namespace frg {

inline constexpr size_t kShiftBatch = 16;
inline constexpr int kPolesPerBlock = 8;

// Indexed by pole.
struct NodeFactors {
  std::array<float, kPolesPerBlock> even, odd;
};

// Indexed by pole and shift.
struct PoleSums {
  std::array<std::array<float, kShiftBatch>, kPolesPerBlock> even, odd;
};

// With b = energies[node][shift], adds to
//   even: sum over nodes of factors.even / (b^2 + w^2),
//   odd:  sum over nodes of factors.odd b / (b^2 + w^2).
void AddPoleSums(const std::array<float, kPolesPerBlock>& squared_poles,
                 absl::Span<const NodeFactors> factors, const float* energies, PoleSums& sums);

}  // namespace frg
