// What every solver offers. Queue, store, Slurm and worker know a solver through this alone.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/messages.h"
#include "server/numerics/arrays.h"

namespace frg {

struct SolverVersion {
  std::string name;
  int number;  // rises whenever the same parameters give another result

  bool operator==(const SolverVersion&) const = default;
};

struct SolveOptions {
  std::stop_token stop;
  // Called after each step with the scale reached, and with the size that vstop limits.
  std::function<void(double scale, double size)> on_step;
  // Receives the trajectory's frames (see step_shape.h) in order, all but the last.
  std::function<void(absl::Span<const float> frame)> on_frame;
};

struct Solution {
  // A number that flows along with the state, with one value for each frame.
  struct Series {
    std::string order;
    std::vector<double> frames;
  };

  pb::Flow summary, details;  // the results that lists show, and the rest
  std::vector<double> knots;  // l at the start and after each step
  Floats last;                // the last frame, which is the state at the stop
  std::vector<Series> susceptibilities;
};

// What problems with the same SharedKey() can share. It may grow while in use. Thread-safe.
class Tables {
 public:
  virtual ~Tables() = default;
  virtual size_t bytes() const = 0;
};

inline constexpr int kLightCheck = 0;
inline constexpr int kMostChecks = 4;

class Problem;
using ProblemPtr = std::shared_ptr<const Problem>;

// A request, resolved once and then immutable.
class Problem {
 public:
  virtual ~Problem() = default;

  // With every default filled in. Resolving these gives the same problem.
  virtual pb::Parameters Parameters() const = 0;
  // The value of a parameter, also of one that follows from the others, such as the filling.
  virtual double Value(const std::string& name) const = 0;
  // Equal exactly for problems with the same result. It holds the solver's version.
  virtual std::string Key() const = 0;
  virtual std::string SharedKey() const = 0;
  virtual SolverVersion Version() const = 0;
  // The scale at l = 0, which is about the bandwidth.
  virtual double StartScale() const = 0;
  // At these very parameters.
  virtual double Bandwidth() const { return StartScale(); }

  // The rows of a channel's matrix, for a solver that has bonds.
  virtual int Bonds() const { return 0; }
  // An upper estimate, with the tables and the stored frames.
  virtual size_t Memory(pb::Keep keep) const = 0;
  // What to store unless the request says so.
  virtual pb::Keep DefaultKeep() const { return pb::TRAJECTORY; }
  // On one core of about 3 GHz, for a flow that runs down to a low scale.
  virtual double Seconds() const = 0;

  // The same problem `rung` steps up the ladder of resolutions, from 1. Null beyond its top.
  virtual ProblemPtr Finer(int rung) const = 0;
  // A problem to check this one with, numbered from 1 to kMostChecks: finer, and solved no more
  // accurately than a comparison needs. Null if there is none. kLightCheck is a cheaper one, which
  // is enough for a flow that stays far from diverging.
  virtual ProblemPtr Check(int number) const = 0;

  virtual std::unique_ptr<const Tables> MakeTables() const = 0;
  // The result does not depend on the number of threads, nor on what the tables were used for.
  virtual absl::StatusOr<Solution> Solve(const Tables& tables,
                                         const SolveOptions& options) const = 0;
};

}  // namespace frg
