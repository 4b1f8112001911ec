// Stops long computations without an argument for that in every function.
//
// Stoppable() gives its thread a condition, and slow loops call PollStop(). That throws an
// exception which only Stoppable() catches, so no code in between can mistake a stop for a bad
// input.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <stop_token>
#include <utility>

#include "common/status.h"

namespace frg {

// Asked now and then during a wait or a long call: not OK once the caller has left or the daemon
// is stopping.
using KeepGoing = std::function<absl::Status()>;

inline KeepGoing Until(std::stop_token stop) {
  return [stop = std::move(stop)] {
    return stop.stop_requested() ? absl::CancelledError("cancelled") : absl::OkStatus();
  };
}

// Thread-safe. One thread at a time calls its function.
class StopCondition {
 public:
  struct Stopped {
    absl::Status why;
  };

  // Makes `condition`, which may be null, this thread's.
  class Scope {
   public:
    explicit Scope(StopCondition* condition) : outer_(std::exchange(Current(), condition)) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { Current() = outer_; }

   private:
    StopCondition* outer_;
  };

  explicit StopCondition(KeepGoing keep_going) : keep_going_(std::move(keep_going)) {}

  static StopCondition*& Current() {
    thread_local StopCondition* current = nullptr;
    return current;
  }

  void Poll() {
    // Asking gRPC takes a system call.
    constexpr std::chrono::milliseconds kRest(5);
    const Clock::time_point now = Clock::now();
    if (now < next_.load()) return;
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return;
    if (absl::Status status = keep_going_(); !status.ok()) throw Stopped{std::move(status)};
    next_ = now + kRest;
  }

 private:
  using Clock = std::chrono::steady_clock;

  KeepGoing keep_going_;
  std::mutex mutex_;
  std::atomic<Clock::time_point> next_;
};

// Does nothing outside Stoppable().
inline void PollStop() {
  if (StopCondition* condition = StopCondition::Current()) condition->Poll();
}

// Runs `body` as Guarded does, but gives the error of `keep_going` if that stops it.
template <typename Body>
auto Stoppable(KeepGoing keep_going, const Body& body) -> decltype(body()) {
  StopCondition condition(std::move(keep_going));
  const StopCondition::Scope scope(&condition);
  try {
    return Guarded(body);
  } catch (const StopCondition::Stopped& stopped) {
    return stopped.why;
  }
}

// The body of a parallel loop, which polls this thread's condition on whichever thread it runs.
template <typename Body>
auto Polling(Body body) {
  return [condition = StopCondition::Current(), body = std::move(body)](auto index) {
    const StopCondition::Scope scope(condition);
    PollStop();
    body(index);
  };
}

}  // namespace frg
