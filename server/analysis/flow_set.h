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

  SystemFinder finder() const { return engine.systems().Finder(); }

  // Takes memory from the budget, leaving room to recompute any of the flows meanwhile.
  absl::StatusOr<std::shared_ptr<void>> Reserve(const char* purpose, size_t bytes,
                                                const std::vector<pb::Flow>& flows) const;

  // Recomputes the missing trajectories together, and not one by one as they are read, if the
  // cache can hold them all.
  absl::Status Restore(const std::vector<pb::Flow>& flows) const;

  // The space that the flows' frames share, or an error.
  absl::StatusOr<StateSpacePtr> CommonSpace(const std::vector<pb::Flow>& flows) const;

  absl::StatusOr<FlowReader> Open(const pb::Flow& flow) const;
  // One column for each time.
  absl::StatusOr<Eigen::MatrixXf> Snapshots(const pb::Flow& flow,
                                            const std::vector<double>& times) const;
};

// Whether its result is from a finer resolution than the requested one.
inline bool HasRisen(const pb::Flow& flow) {
  return !flow.findings().empty() &&
         ResolutionOf(flow.findings(0).parameters()) != ResolutionOf(flow.parameters());
}

// An error that names the first of a sweep's flows that has not succeeded, if there is one.
absl::Status CheckSucceeded(const std::string& sweep, const std::vector<pb::Flow>& flows);

}  // namespace frg
