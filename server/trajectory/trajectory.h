// The vertex of one flow as a function of l, put together from stored frames.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "frg/stored/result.pb.h"
#include "server/numerics/arrays.h"

namespace frg {

// Not thread-safe: it keeps the few frames that the last call used, unless they are large.
class Trajectory {
 public:
  // May be called from several threads at once.
  using FrameLoader = std::function<absl::StatusOr<std::string>(int frame)>;

  Trajectory(stored::Layout layout, FrameLoader load);

  // The most memory that reading frames of this many floats takes, with the caller's vertex.
  static size_t Memory(size_t frame_size);

  const stored::Layout& layout() const { return layout_; }
  double start() const { return *layout_.knots().begin(); }
  double stop() const { return *layout_.knots().rbegin(); }

  // `time` is clamped to the trajectory. Between imported snapshots, the cubic through the nearest
  // four is used.
  absl::Status VertexAt(double time, absl::Span<float> vertex);

  // One for each series of the layout.
  std::vector<double> SusceptibilitiesAt(double time) const;

 private:
  // The frames that matter at `time`, and their weights.
  std::map<int, double> Weights(double time) const;

  stored::Layout layout_;
  FrameLoader load_;
  std::map<int, Floats> frames_;
};

}  // namespace frg
