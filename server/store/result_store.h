// Results and their frames, with the size limit on those that can be recomputed.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "absl/types/span.h"
#include "common/messages.h"
#include "frg/stored/result.pb.h"
#include "server/store/job_store.h"

namespace frg {

struct StoredFrames {
  int64_t result;
  pb::Keep stored;
  stored::Layout layout;  // empty at SUMMARY
  absl::Status damage;    // not OK if the layout cannot be read
};

struct StoreSizes {
  int64_t cache_bytes, cache_limit_bytes, database_bytes;
};

// Thread-safe.
class ResultStore {
 public:
  // Removes what an interrupted import left, and applies the limit. From then on a full disk
  // evicts frames, whatever is being written.
  static absl::StatusOr<std::unique_ptr<ResultStore>> Open(Database& database, int64_t cache_limit);

  ~ResultStore();

  // In one commit: stores the result, saves the progress of the `flows` that have recorded it, and
  // evicts the least recently used frames. Frames that the disk has no room for are left out. An
  // earlier summary under the same key stays, unless it is damaged or these frames are new: another
  // processor rounds differently, and the two must belong together.
  absl::Status Publish(const std::string& key, const stored::Result& result,
                       std::vector<FlowRecord>& flows);

  // While the handle lives, the frames of that flow's result are not evicted.
  std::shared_ptr<void> Pin(int64_t flow);

  // What is stored for a flow that has succeeded. This counts as a use, which is noted in memory
  // until the next result or the end: reading never writes.
  absl::StatusOr<StoredFrames> Find(int64_t flow);
  // DataLoss if the frame is not there, or the result is no longer stored as `frames` says.
  absl::StatusOr<std::string> ReadFrame(const StoredFrames& frames, int frame);
  // Forgets a computed result's frames.
  absl::Status DropFrames(int64_t result);

  // Imports build their results a few frames at a time. Nothing refers to them until
  // JobStore::AddImport or AddShared.
  absl::StatusOr<int64_t> Stage(const stored::Result& without_frames);
  absl::Status StageFrames(int64_t result, int first, absl::Span<const std::string> frames);
  absl::Status DiscardStaged(absl::Span<const int64_t> results);

  absl::StatusOr<StoreSizes> Sizes();

 private:
  ResultStore(Database& database, int64_t cache_limit)
      : database_(database), cache_limit_(cache_limit) {}

  void RecordUses(Sql& db);
  static int64_t Store(Sql& db, const std::string& key, const stored::Result& result,
                       bool with_frames);
  // The least recently used results that are not pinned, until they add up to `bytes`.
  std::vector<int64_t> Oldest(Sql& db, int64_t bytes);
  void Evict(Sql& db);
  // Evicts a part of the cache for a full disk, and says whether there was any.
  bool MakeRoom();
  // In as many small commits as it takes.
  absl::Status DeleteAllFrames(int64_t result);

  Database& database_;
  int64_t cache_limit_;
  std::mutex mutex_;
  std::multiset<int64_t> pins_;
  std::map<int64_t, uint64_t> uses_;  // by result, the number of its last use
  uint64_t last_use_ = 0;
};

}  // namespace frg
