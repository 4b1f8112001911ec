#pragma once

#include <string>
#include <vector>

#include "common/arrays.h"
#include "server/jobs/engine.h"

namespace frg {

// Stores one stream of ImportPart, a snapshot at a time. Unless the stream reaches its end part,
// the destructor discards all of it.
class Importer {
 public:
  Importer(Engine& engine, KeepGoing keep_going)
      : engine_(engine),
        jobs_(engine.jobs_),
        results_(*engine.results_),
        keep_going_(std::move(keep_going)) {}
  Importer(const Importer&) = delete;
  Importer& operator=(const Importer&) = delete;
  ~Importer();

  absl::Status Add(const pb::ImportPart& part);

  bool done() const { return done_; }
  const std::string& name() const { return header_.name(); }

 private:
  absl::Status Start(const pb::ImportPart::Header& header);
  bool takes_results() const { return header_.nk() == 0; }
  absl::Status AddResult(const pb::Flow& flow);
  absl::Status StartFlow(const pb::ImportPart::FlowStart& flow);
  absl::Status AddSnapshot(const std::vector<float>& snapshot);
  absl::Status CheckFlowComplete() const;

  Engine& engine_;
  JobStore& jobs_;
  ResultStore& results_;
  KeepGoing keep_going_;
  std::shared_ptr<void> memory_;
  pb::ImportPart::Header header_;
  std::vector<int64_t> staged_;
  std::vector<SharedResult> shared_;     // one for each of those, if they are results
  std::optional<SolverVersion> oldest_;  // of their solver
  int frames_ = 0, frame_ = 0;           // of the current flow: announced and received
  std::vector<std::string> unstaged_;    // small frames share a commit
  SliceJoiner joiner_;
  bool done_ = false;
};

}  // namespace frg
