// One resolved request. Queue, store, Slurm and worker know a solver through this and solver.h.
#pragma once

#include <cmath>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "common/parameters.h"
#include "server/numerics/arrays.h"
#include "server/orders/soft_modes.h"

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
  bool softens_competitors = false;  // for Solution::soft, which otherwise has the leader alone
};

struct Solution {
  // A number that flows along with the state, with one value for each frame.
  struct Series {
    std::string order;
    std::vector<double> frames;
  };

  pb::Flow summary, details;  // the results that lists show, and the rest
  // The rest stays empty if the solver has no vertex.
  std::vector<double> knots;  // l at the start and after each step
  Floats last;                // the last frame, which is the state at the stop
  std::vector<Series> susceptibilities;
  orders::SoftModes soft;  // if the solver can give them
};

// What problems with the same SharedKey() can share. It may grow while in use. Thread-safe.
class Tables {
 public:
  virtual ~Tables() = default;
  virtual size_t bytes() const { return 0; }
};

// What a finer resolution is for. A check serves only for a comparison, so a solver may take
// shorter steps for it, and solve it less accurately.
enum class Purpose { kAnswer, kCheck };

// Checks go up to this rung. That of a flow which stays far from diverging may be half a step.
inline constexpr int kMostChecks = 4;
inline constexpr int kLightCheck = 0;

class Problem;
using ProblemPtr = std::shared_ptr<const Problem>;

// A request, resolved once and then immutable.
class Problem {
 public:
  virtual ~Problem() = default;

  // With every default filled in. Resolving these gives the same problem.
  virtual pb::Parameters Parameters() const = 0;
  // The value of a parameter, also of one that follows from the others, such as the filling.
  virtual double Value(const std::string& name) const {
    return GetParameter(Parameters(), name).value_or(NAN);
  }
  // Equal exactly for problems with the same result. It holds the solver's version.
  virtual std::string Key() const = 0;
  virtual std::string SharedKey() const { return Key(); }
  virtual SolverVersion Version() const = 0;
  // The scale at l = 0, which is about the bandwidth; 0 without a vertex.
  virtual double StartScale() const { return 0; }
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

  // The same problem `rung` steps up its ladder of resolutions. Null if there is no such rung.
  virtual ProblemPtr Finer(int rung, Purpose purpose) const = 0;

  virtual std::unique_ptr<const Tables> MakeTables() const { return std::make_unique<Tables>(); }
  // The result does not depend on the number of threads, nor on what the tables were used for.
  virtual absl::StatusOr<Solution> Solve(const Tables& tables,
                                         const SolveOptions& options) const = 0;
};

// A flow that diverges too early is outside the method.
inline absl::Status CheckWeakCoupling(const pb::Flow& summary, double bandwidth) {
  if (!summary.diverged() || summary.final_scale() <= bandwidth / 3) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrFormat(
      "the vertex reaches vstop at a scale of %.3g, above a third of the bandwidth of %g, and that "
      "is outside the method: the interaction is too strong, or vstop is too close to it",
      summary.final_scale(), bandwidth));
}

}  // namespace frg
