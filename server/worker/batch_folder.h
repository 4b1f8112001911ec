// The folder of one job array, on a file system that the nodes share:
//
//   batch            the Batch, written before the array is submitted
//   submitted        there once Slurm is known to have taken it
//   results/I        the Outcome of flow I; it appears by a rename, so only ever whole
//   results/I.done   flow I needs no more work: its outcome was taken, or nobody wants it
//   log-T            the output of task T
//
// Messages are packed with a checksum (see packing.h).
#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "frg/stored/batch.pb.h"

namespace frg {

class BatchFolder {
 public:
  explicit BatchFolder(std::filesystem::path path) : path_(std::move(path)) {}

  const std::filesystem::path& path() const { return path_; }

  absl::Status Create(const stored::Batch& batch) const;
  absl::StatusOr<stored::Batch> ReadBatch() const;

  absl::Status WriteOutcome(int flow, const stored::Outcome& outcome) const;
  absl::StatusOr<stored::Outcome> ReadOutcome(int flow) const;
  bool NeedsWork(int flow) const;
  void MarkDone(int flow) const;

  struct Listing {
    std::set<int> outcomes, done;
  };
  Listing List() const;

  bool submitted() const;
  void MarkSubmitted() const;

  // The last lines.
  std::string Log(int task) const;

 private:
  std::filesystem::path OutcomePath(int flow, const char* suffix = "") const;

  std::filesystem::path path_;
};

}  // namespace frg
