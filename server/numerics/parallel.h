#pragma once

#include <tbb/parallel_for.h>

#include <cstddef>

#include "common/stop.h"

namespace frg {

inline constexpr size_t kCyclesWorthSharing = 300'000;

// Calls body(i) for i in [0, count), on several threads if the work is worth waking them. `cost`
// is the rough number of CPU cycles of one call. Callers keep results independent of the thread
// count by letting each i write its own outputs. On any thread, PollStop() asks for the caller.
template <typename Body>
void ParallelFor(int count, size_t cost, const Body& body) {
  if (count * cost < kCyclesWorthSharing) {
    for (int i = 0; i < count; ++i) body(i);
    return;
  }
  tbb::parallel_for(0, count, [&body, condition = StopCondition::Current()](int i) {
    const StopCondition::Scope scope(condition);
    body(i);
  });
}

}  // namespace frg
