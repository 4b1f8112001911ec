#pragma once

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cstddef>

namespace frg {

// Calls body(i) for i in [0, count), on several threads if the work is worth waking them. `cost`
// is the rough number of CPU cycles of one call. Callers keep results independent of the thread
// count by letting each i write its own outputs.
template <typename Body>
void ParallelFor(int count, size_t cost, const Body& body) {
  constexpr size_t kCyclesWorthSharing = 300'000;
  if (count * cost < kCyclesWorthSharing) {
    for (int i = 0; i < count; ++i) body(i);
  } else {
    tbb::parallel_for(0, count, body);
  }
}

}  // namespace frg
