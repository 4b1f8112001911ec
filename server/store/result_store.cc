#include "server/store/result_store.h"

#include <vector>

#include "server/store/flow_rows.h"

namespace frg {
namespace {

constexpr const char* kAddChunk = "INSERT INTO chunks VALUES (?, ?, ?)";

void ForgetFrames(Sql& db, int64_t result) {
  if (db.Run("DELETE FROM cache WHERE result = ?", result) == 0) return;
  db.Run("DELETE FROM chunks WHERE result = ?", result);
  db.Run("UPDATE results SET stored = ?, layout = NULL WHERE id = ?", pb::SUMMARY, result);
}

void WriteFrames(Sql& db, int64_t id, const stored::Result& result) {
  size_t bytes = 0;
  for (int frame = 0; frame < result.frames_size(); ++frame) {
    db.Run(kAddChunk, id, frame, Blob{result.frames(frame)});
    bytes += result.frames(frame).size();
  }
  db.Run("INSERT INTO cache (result, bytes) VALUES (?, ?)", id, bytes);
  db.Run("UPDATE results SET computed = max(computed, ?1), stored = ?1, layout = ?2 WHERE id = ?3",
         result.keep(), result.layout(), id);
}

}  // namespace

absl::StatusOr<std::unique_ptr<ResultStore>> ResultStore::Open(Database& database,
                                                               int64_t cache_limit) {
  std::unique_ptr<ResultStore> store(new ResultStore(database, cache_limit));
  database.OnFullDisk([results = store.get()] { return results->MakeRoom(); });
  FRG_ASSIGN_OR_RETURN(const auto staged, database.Get([](Sql& db) {
    return Integers(
        db.Query("SELECT id FROM results JOIN unused_results USING (id) WHERE key IS NULL"));
  }));
  // Neither is a reason not to start.
  store->DiscardStaged(staged).IgnoreError();
  database.Tidy([&](Sql& db) { store->Evict(db); }).IgnoreError();
  return store;
}

ResultStore::~ResultStore() {
  database_.OnFullDisk(nullptr);
  database_.Tidy([&](Sql& db) { RecordUses(db); }, Database::kLazy).IgnoreError();
}

int64_t ResultStore::Store(Sql& db, const std::string& key, const stored::Result& result,
                           bool with_frames) {
  auto& known =
      db.Query("SELECT id, stored, summary, details, computed FROM results WHERE key = ?", key);
  int64_t id = 0;
  int stored = pb::SUMMARY;
  bool intact = false;
  if (pb::Flow unused; known.executeStep()) {
    id = known.getColumn(0);
    stored = known.getColumn(1);
    intact = known.getColumn(4).getInt() != kNeverComputed &&
             MergeColumn(known.getColumn(2), unused).ok() &&
             MergeColumn(known.getColumn(3), unused).ok();
  }
  known.reset();
  const bool new_frames = with_frames && result.keep() > stored;
  if (id == 0) {
    db.Run("INSERT INTO results VALUES (NULL, ?1, ?2, ?2, ?3, ?4, NULL)", key, pb::SUMMARY,
           result.summary(), result.details());
    id = db.getLastInsertRowid();
  } else if (!intact || new_frames) {
    ForgetFrames(db, id);
    db.Run("UPDATE results SET summary = ?, details = ?, computed = max(computed, ?) WHERE id = ?",
           result.summary(), result.details(), pb::SUMMARY, id);
  }
  if (with_frames && result.keep() > pb::SUMMARY && (new_frames || !intact)) {
    WriteFrames(db, id, result);
  }
  return id;
}

absl::Status ResultStore::Publish(const std::string& key, const stored::Result& result,
                                  std::vector<FlowRecord>& flows) {
  absl::Status status;
  for (const bool with_frames : {true, false}) {
    std::vector<FlowRecord> advanced;
    const auto publish = [&](Sql& db) {
      RecordUses(db);
      const int64_t id = Store(db, key, result, with_frames);
      advanced = flows;
      for (FlowRecord& flow : advanced) {
        FollowCache(db, flow);
        SaveProgress(db, flow);
      }
      // Its flow may have been removed while it was being recomputed.
      db.Run("DELETE FROM results WHERE id = (SELECT id FROM unused_results WHERE id = ?)", id);
      Evict(db);
    };
    // A power cut may undo this, but then the flows are pending again and get the same result.
    status = database_.Write(publish, Database::kLazy);
    if (status.ok()) flows = std::move(advanced);
    // Without flows, the frames are what it was computed for.
    if (!absl::IsResourceExhausted(status) || flows.empty()) break;
  }
  return status;
}

void ResultStore::RecordUses(Sql& db) {
  std::map<uint64_t, int64_t> in_order;
  std::unique_lock lock(mutex_);
  for (const auto& [result, use] : std::exchange(uses_, {})) in_order[use] = result;
  lock.unlock();
  for (const auto& [use, result] : in_order) {
    db.Run("UPDATE cache SET turn = (SELECT max(turn) + 1 FROM cache) WHERE result = ?", result);
  }
}

std::vector<int64_t> ResultStore::Oldest(Sql& db, int64_t bytes) {
  std::set<int64_t> pinned;
  for (const std::lock_guard lock(mutex_); int64_t flow : pins_) {
    pinned.insert(
        db.Scalar(absl::StrCat("SELECT ", kResultWithFrames, " FROM flows WHERE id = ?"), flow));
  }
  std::vector<int64_t> victims;
  auto& oldest = db.Query("SELECT result, bytes FROM cache ORDER BY turn");
  while (bytes > 0 && oldest.executeStep()) {
    if (pinned.contains(oldest.getColumn(0))) continue;
    victims.push_back(oldest.getColumn(0));
    bytes -= oldest.getColumn(1).getInt64();
  }
  oldest.reset();
  return victims;
}

void ResultStore::Evict(Sql& db) {
  const int64_t excess = db.Scalar("SELECT bytes FROM cache_size") - cache_limit_;
  if (excess <= 0) return;
  for (int64_t result : Oldest(db, excess)) ForgetFrames(db, result);
}

bool ResultStore::MakeRoom() {
  // A quarter, so that the next results and the user's own files find room too.
  const auto victims = database_.Get(
      [&](Sql& db) { return Oldest(db, 1 + db.Scalar("SELECT bytes FROM cache_size") / 4); });
  if (!victims.ok()) return false;
  for (int64_t result : *victims) {
    if (!DropFrames(result).ok()) return false;
  }
  const auto free_pages = database_.Get([](Sql& db) { return db.Scalar("PRAGMA freelist_count"); });
  return database_.Shrink(absl::OkStatus).ok() && (!victims->empty() || free_pages.value_or(0) > 0);
}

absl::Status ResultStore::DeleteAllFrames(int64_t result) {
  for (int deleted = kFramesPerCommit; deleted == kFramesPerCommit;) {
    const auto delete_some = [&](Sql& db) { deleted = DeleteFrames(db, result, kFramesPerCommit); };
    FRG_RETURN_IF_ERROR(database_.Tidy(delete_some, Database::kLazy));
  }
  return absl::OkStatus();
}

std::shared_ptr<void> ResultStore::Pin(int64_t flow) {
  const std::lock_guard lock(mutex_);
  return {nullptr, [this, pin = pins_.insert(flow)](void* /*nothing*/) {
            const std::lock_guard unpin_lock(mutex_);
            pins_.erase(pin);
          }};
}

absl::StatusOr<StoredFrames> ResultStore::Find(int64_t flow) {
  StoredFrames frames{};
  FRG_RETURN_IF_ERROR(database_.Read([&](Sql& db) {
    auto& row = db.Query(
        absl::StrCat("SELECT results.id, stored, layout FROM flows JOIN results ON results.id = ",
                     kResultWithFrames,
                     " WHERE flows.id = ? AND sweep NOT IN (SELECT id FROM sweeps WHERE removed)"),
        flow);
    if (!row.executeStep()) {
      throw StatusError(absl::NotFoundError(absl::StrCat("flow ", flow, " has been removed")));
    }
    frames.result = row.getColumn(0);
    frames.stored = static_cast<pb::Keep>(row.getColumn(1).getInt());
    if (frames.stored > pb::SUMMARY) frames.damage = MergeColumn(row.getColumn(2), frames.layout);
  }));
  const std::lock_guard lock(mutex_);
  uses_[frames.result] = ++last_use_;
  return frames;
}

absl::StatusOr<std::string> ResultStore::ReadFrame(const StoredFrames& frames, int frame) {
  return database_.Get([&](Sql& db) {
    auto& row = db.Query(
        "SELECT data FROM chunks JOIN results ON id = result "
        "WHERE result = ? AND frame = ? AND stored = ?",
        frames.result, frame, frames.stored);
    if (!row.executeStep()) throw StatusError(absl::DataLossError("a stored frame is missing"));
    return row.getColumn(0).getString();
  });
}

absl::Status ResultStore::DropFrames(int64_t result) {
  // If this is cut short, the missing frames count as damage and are recomputed.
  FRG_RETURN_IF_ERROR(DeleteAllFrames(result));
  return database_.Tidy([&](Sql& db) { ForgetFrames(db, result); }, Database::kLazy);
}

absl::StatusOr<int64_t> ResultStore::Stage(const stored::Result& without_frames) {
  int64_t id = 0;
  const auto stage = [&](Sql& db) {
    db.Run("INSERT INTO results VALUES (NULL, NULL, ?1, ?1, ?2, ?3, ?4)", without_frames.keep(),
           without_frames.summary(), without_frames.details(), without_frames.layout());
    id = db.getLastInsertRowid();
  };
  FRG_RETURN_IF_ERROR(database_.Write(stage, Database::kLazy));
  return id;
}

absl::Status ResultStore::StageFrames(int64_t result, int first,
                                      absl::Span<const std::string> frames) {
  const auto stage = [&](Sql& db) {
    for (int i = first; const std::string& frame : frames)
      db.Run(kAddChunk, result, i++, Blob{frame});
  };
  return database_.Write(stage, Database::kLazy);
}

absl::Status ResultStore::DiscardStaged(absl::Span<const int64_t> results) {
  for (int64_t id : results) {
    FRG_RETURN_IF_ERROR(DeleteAllFrames(id));
    const auto discard = [&](Sql& db) { db.Run("DELETE FROM results WHERE id = ?", id); };
    FRG_RETURN_IF_ERROR(database_.Tidy(discard, Database::kLazy));
  }
  return results.empty() ? absl::OkStatus() : database_.Shrink(absl::OkStatus);
}

absl::StatusOr<StoreSizes> ResultStore::Sizes() {
  return database_.Get([&](Sql& db) {
    return StoreSizes{db.Scalar("SELECT bytes FROM cache_size"), cache_limit_,
                      db.Scalar("PRAGMA page_count") * db.Scalar("PRAGMA page_size")};
  });
}

}  // namespace frg
