// Stands in for TBB's header under ThreadSanitizer. There, threads that wait help the first one
// through TBB's library, which is not instrumented, and so correct code is reported as racing.
#pragma once

#include <atomic>
#include <mutex>

namespace tbb {

struct collaborative_once_flag {
  std::mutex mutex;
  std::atomic<bool> done = false;
};

// As TBB's, it orders no later callers among themselves, and tries again after an exception.
template <typename Body>
void collaborative_call_once(collaborative_once_flag& flag, const Body& body) {
  if (flag.done.load(std::memory_order_acquire)) return;
  const std::lock_guard lock(flag.mutex);
  if (flag.done.load(std::memory_order_relaxed)) return;
  body();
  flag.done.store(true, std::memory_order_release);
}

}  // namespace tbb
