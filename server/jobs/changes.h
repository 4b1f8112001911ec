#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>

#include "common/status.h"

namespace frg {

// Asked now and then during a wait or a long call: not OK once the caller has left or the daemon
// is stopping.
using KeepGoing = std::function<absl::Status()>;

// Wakes those who wait for jobs. Thread-safe.
class Changes {
 public:
  void Notify() {
    const std::lock_guard lock(mutex_);
    ++version_;
    changed_.notify_all();
  }

  // Calls `done`, which returns StatusOr<bool>, after each change and ten times a second.
  template <typename Done>
  absl::Status Await(const KeepGoing& keep_going, const Done& done) {
    for (uint64_t seen = Next(0); true; seen = Next(seen)) {
      FRG_RETURN_IF_ERROR(keep_going());
      FRG_ASSIGN_OR_RETURN(const bool finished, done());
      if (finished) return absl::OkStatus();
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
