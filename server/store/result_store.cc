#include "server/store/result_store.h"

#include <vector>

#include "server/store/sql.h"

namespace frg {
namespace {

constexpr const char* kAddChunk = "INSERT INTO chunks VALUES (?, ?, ?)";

void ForgetFrames(Sql& db, int64_t result) {
  if (db.Run("DELETE FROM cache WHERE result = ?", result) == 0) return;
  db.Run("DELETE FROM chunks WHERE result = ?", result);
  db.Run("UPDATE results SET stored = ?, layout = NULL WHERE id = ?", pb::SUMMARY, result);
}

void WriteFrames(Sql& db, int64_t id, const stored::Result& result) {
  ForgetFrames(db, id);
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
  FRG_RETURN_IF_ERROR(database.Write([&](Sql& db) {
    db.exec(
        "DELETE FROM results WHERE key IS NULL "
        "AND NOT EXISTS (SELECT 1 FROM flows WHERE result = results.id)");
    store->Evict(db);
  }));
  return store;
}

ResultStore::~ResultStore() {
  database_.Write([&](Sql& db) { RecordUses(db); }, Database::kLazy).IgnoreError();
}

absl::Status ResultStore::Publish(const std::string& key, const stored::Result& result,
                                  absl::Span<const int64_t> flows) {
  // A power cut may undo this commit, but then the flows are pending again and get the same result.
  const auto publish = [&](Sql& db) {
    auto& known = db.Query("SELECT id, stored, summary, details FROM results WHERE key = ?", key);
    int64_t id = 0;
    int stored = pb::SUMMARY;
    if (pb::Flow check; known.executeStep()) {
      id = known.getColumn(0);
      stored = known.getColumn(1);
      if (!MergeColumn(known.getColumn(2), check).ok() ||
          !MergeColumn(known.getColumn(3), check).ok()) {
        db.Run("UPDATE results SET summary = ?, details = ? WHERE id = ?", result.summary(),
               result.details(), id);
      }
    } else {
      db.Run("INSERT INTO results VALUES (NULL, ?1, ?2, ?2, ?3, ?4, NULL)", key, pb::SUMMARY,
             result.summary(), result.details());
      id = db.getLastInsertRowid();
    }
    known.reset();
    RecordUses(db);
    if (result.keep() > stored) WriteFrames(db, id, result);
    for (int64_t flow : flows) {
      db.Run("UPDATE flows SET state = ?, result = ? WHERE id = ?", pb::SUCCEEDED, id, flow);
    }
    Evict(db);
  };
  return database_.Write(publish, Database::kLazy);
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

void ResultStore::Evict(Sql& db) {
  int64_t excess = db.Scalar("SELECT bytes FROM cache_size") - cache_limit_;
  if (excess <= 0) return;
  std::set<int64_t> pinned;
  for (const std::lock_guard lock(mutex_); int64_t flow : pins_) {
    pinned.insert(db.Scalar("SELECT result FROM flows WHERE id = ?", flow));
  }
  std::vector<int64_t> victims;
  auto& oldest = db.Query("SELECT result, bytes FROM cache ORDER BY turn");
  while (excess > 0 && oldest.executeStep()) {
    if (pinned.contains(oldest.getColumn(0))) continue;
    victims.push_back(oldest.getColumn(0));
    excess -= oldest.getColumn(1).getInt64();
  }
  oldest.reset();
  for (int64_t result : victims) ForgetFrames(db, result);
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
        "SELECT result, stored, layout FROM flows JOIN results "
        "ON results.id = result WHERE flows.id = ?",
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
  return database_.Write([&](Sql& db) { ForgetFrames(db, result); });
}

absl::StatusOr<int64_t> ResultStore::Stage(const pb::Flow& summary, const stored::Layout& layout) {
  int64_t id = 0;
  const auto stage = [&](Sql& db) {
    db.Run("INSERT INTO results VALUES (NULL, NULL, ?1, ?1, ?2, ?3, ?4)", pb::TRAJECTORY, summary,
           pb::Flow(), layout);
    id = db.getLastInsertRowid();
  };
  FRG_RETURN_IF_ERROR(database_.Write(stage, Database::kLazy));
  return id;
}

absl::Status ResultStore::StageFrames(int64_t result, int first,
                                      absl::Span<const std::string> frames) {
  const auto stage = [&](Sql& db) {
    for (const std::string& frame : frames) db.Run(kAddChunk, result, first++, Blob{frame});
  };
  return database_.Write(stage, Database::kLazy);
}

absl::Status ResultStore::DiscardStaged(absl::Span<const int64_t> results) {
  return database_.Write([&](Sql& db) {
    for (int64_t id : results) db.Run("DELETE FROM results WHERE id = ?", id);
  });
}

absl::StatusOr<StoreSizes> ResultStore::Sizes() {
  return database_.Get([&](Sql& db) {
    return StoreSizes{db.Scalar("SELECT bytes FROM cache_size"), cache_limit_,
                      db.Scalar("PRAGMA page_count") * db.Scalar("PRAGMA page_size")};
  });
}

}  // namespace frg
