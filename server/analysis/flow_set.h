// Flows that are read together, one at a time, for DMD or training.
#pragma once

#include <Eigen/Core>
#include <string>
#include <vector>

#include "server/jobs/engine.h"
#include "server/jobs/flow_reader.h"

namespace frg {

// What reading flows takes.
struct FlowSource {
  Engine& engine;
  KeepGoing keep_going;

  // Waits for flows and sweeps, which must succeed.
  absl::StatusOr<std::vector<pb::Flow>> Await(const std::vector<std::string>& ids) const;

  // Takes memory from the budget, leaving room to recompute any of the flows meanwhile.
  absl::StatusOr<std::shared_ptr<void>> Reserve(size_t bytes,
                                                const std::vector<pb::Flow>& flows) const;

  // Recomputes the missing trajectories together, and not one by one as they are read, if the
  // cache can hold them all.
  absl::Status Restore(const std::vector<pb::Flow>& flows) const;

  absl::StatusOr<FlowReader> Open(const pb::Flow& flow) const;
  // One column for each time.
  absl::StatusOr<Eigen::MatrixXf> Snapshots(const pb::Flow& flow,
                                            const std::vector<double>& times) const;
};

// The shape that the flows' vertices share, or an error.
absl::StatusOr<VertexShape> CommonShape(const std::vector<pb::Flow>& flows);

// Above the singular values that storing a flow's snapshots adds, relative to their norm.
inline double StorageNoise(VertexShape shape) { return shape.wedge ? 5e-6 : 3e-7; }

}  // namespace frg
