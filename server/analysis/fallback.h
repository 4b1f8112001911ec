#pragma once

#include <functional>
#include <mutex>
#include <set>

#include "server/jobs/engine.h"

namespace frg {

// The solver's answers for the points that a surrogate is unsure of. Several points make a sweep
// that is named after them, so the same request again finds it. Flows run only while a caller waits
// for them. Thread-safe.
class Fallback {
 public:
  // Cancels the sweeps whose callers were lost when the daemon last stopped.
  explicit Fallback(Engine& engine);

  // Gives the flows one at a time in the order of the points, and throws StatusError if it cannot.
  using Flows = std::function<pb::Flow()>;

  // Waits for the flows, of which some may have failed or been cancelled.
  absl::StatusOr<Flows> Solve(std::vector<pb::Parameters> points, pb::Keep keep,
                              const KeepGoing& keep_going);

 private:
  absl::StatusOr<int64_t> RunSweep(const Sweeps::Own& sweep, const KeepGoing& keep_going);

  Engine& engine_;
  std::mutex mutex_;
  std::multiset<std::string> awaited_;  // sweeps, once for each caller
};

}  // namespace frg
