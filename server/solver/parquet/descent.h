// The way to the physical solution, which is the one that joins up with weak coupling.
//
// Where the free bands are well stable in the RPA and the vertex comes out weak, one iteration from
// them gives it. Otherwise the solver comes down a chain of temperatures from such a place. With a
// strong vertex the equations have further solutions close by, on which a long step can land, so
// the steps shorten as one comes near. A step that fails is halved a few times.
//
// Each rung follows from the one before, and not from where the descent ends. So a sweep shares
// them, and no result depends on what was computed before.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "server/solver/parquet/fixed_point.h"

namespace frg::parquet {

struct Solved {
  std::unique_ptr<const Equations> equations;
  FixedPoint point;
};

// Thread-safe.
class Descent {
 public:
  explicit Descent(Setting setting) : setting_(std::move(setting)) {}

  // Told of each rung on the way.
  using Progress = std::function<void(double temperature, double margin)>;

  // An OutOfRange error gives the lowest temperature that was reached, and why it ends there.
  absl::StatusOr<Solved> Solve(double temperature, double accuracy,
                               const Progress& progress = {}) const;

  size_t bytes() const;

 private:
  struct Goal {
    double temperature, accuracy, tolerance;
  };
  struct Rung {
    Rung(Solved solved, std::shared_ptr<const Rung> previous);

    std::shared_ptr<const Rung> previous;  // null unless the way from there is straight
    Grids grids;
    double margin;
    Goal next;
    State state;
  };
  using RungPointer = std::shared_ptr<const Rung>;

  // From the free bands if `from` is null.
  absl::StatusOr<Solved> Attempt(const Rung* from, const Goal& goal) const;
  // Nothing unless that is safe.
  std::optional<Solved> FromFreeBands(const Goal& goal) const;
  absl::StatusOr<Solved> Step(RungPointer from, const Goal& goal) const;
  absl::StatusOr<Solved> First() const;
  // The one after `previous`, which has that index; or the first.
  absl::StatusOr<RungPointer> RungAt(size_t index, const RungPointer& previous) const;

  Setting setting_;
  mutable std::mutex mutex_;
  mutable std::vector<RungPointer> rungs_;
};

}  // namespace frg::parquet
