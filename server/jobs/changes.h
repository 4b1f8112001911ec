#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

#include "common/stop.h"

namespace frg {

// Wakes those who wait for jobs. Thread-safe.
class Changes {
 public:
  void Notify() {
    const std::lock_guard lock(mutex_);
    ++version_;
    changed_.notify_all();
  }

  // Calls `done`, which returns StatusOr<bool>, after changes and ten times a second. Between calls
  // it rests for a fiftieth of the wait so far, or waiters would take the cores from short flows.
  template <typename Done>
  absl::Status Await(const KeepGoing& keep_going, const Done& done) {
    using Clock = std::chrono::steady_clock;
    constexpr Clock::duration kLongestRest = std::chrono::milliseconds(10);
    const Clock::time_point start = Clock::now();
    for (uint64_t seen = Next(0); true; seen = Next(seen)) {
      const Clock::time_point now = Clock::now();
      FRG_RETURN_IF_ERROR(keep_going());
      FRG_ASSIGN_OR_RETURN(const bool finished, done());
      if (finished) return absl::OkStatus();
      std::this_thread::sleep_until(now + std::min((now - start) / 50, kLongestRest));
    }
  }

 private:
  uint64_t Next(uint64_t seen) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::milliseconds(100), [&] { return version_ != seen; });
    return version_;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t version_ = 1;
};

}  // namespace frg
