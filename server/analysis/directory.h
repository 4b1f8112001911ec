#pragma once

#include <mutex>

#include "server/analysis/models.h"

namespace frg {

// Jobs of every kind by their id. A name stands for a sweep, or else for a model. Thread-safe.
class JobDirectory {
 public:
  JobDirectory(Engine& engine, Models& models) : engine_(engine), models_(models) {}

  // A request without a name gets one from its content, such as "sweep-1a2b3c4d". So the same
  // request returns the same job, and another request a new one.
  absl::StatusOr<pb::Sweep> CreateSweep(pb::CreateSweepRequest request,
                                        const KeepGoing& keep_going) const;
  absl::StatusOr<pb::Model> Train(pb::TrainRequest request, const KeepGoing& keep_going);
  absl::StatusOr<pb::Job> Get(const std::string& id) const;
  // Sends the job now, when it changes, and every two seconds, until it has ended.
  absl::Status Watch(const std::string& id, const KeepGoing& keep_going,
                     const std::function<absl::Status(const pb::Job&)>& send) const;
  absl::StatusOr<pb::Job> Cancel(const std::string& id) const;
  absl::Status Remove(const std::string& id, const KeepGoing& keep_going) const;

 private:
  absl::StatusOr<std::string> ContentOf(const pb::TrainRequest& request) const;

  Engine& engine_;
  Models& models_;
  std::mutex train_mutex_;
};

}  // namespace frg
