#include "server/store/result_store.h"

#include <vector>

#include "server/store/sql.h"

namespace frg {
namespace {

constexpr const char* kAddChunk = "INSERT INTO chunks VALUES (?, ?, ?)";

void ForgetFrames(SQLite::Database& db, int64_t result) {
  if (Query(db, "DELETE FROM cache WHERE result = ?", result).exec() == 0) return;
  Query(db, "DELETE FROM chunks WHERE result = ?", result).exec();
  Query(db, "UPDATE results SET stored = ?, layout = NULL WHERE id = ?", pb::SUMMARY, result)
      .exec();
}

void WriteFrames(SQLite::Database& db, int64_t id, const stored::Result& result) {
  ForgetFrames(db, id);
  SQLite::Statement add(db, kAddChunk);
  size_t bytes = 0;
  for (int frame = 0; frame < result.frames_size(); ++frame) {
    With(add, id, frame, Blob{result.frames(frame)}).exec();
    bytes += result.frames(frame).size();
  }
  Query(db, "INSERT INTO cache (result, bytes) VALUES (?, ?)", id, bytes).exec();
  Query(db,
        "UPDATE results SET computed = max(computed, ?1), stored = ?1, layout = ?2 WHERE id = ?3",
        result.keep(), result.layout(), id)
      .exec();
}

}  // namespace

absl::StatusOr<std::unique_ptr<ResultStore>> ResultStore::Open(Database& database,
                                                               int64_t cache_limit) {
  std::unique_ptr<ResultStore> store(new ResultStore(database, cache_limit));
  FRG_RETURN_IF_ERROR(database.Write([&](SQLite::Database& db) {
    db.exec(
        "DELETE FROM results WHERE key IS NULL "
        "AND NOT EXISTS (SELECT 1 FROM flows WHERE result = results.id)");
    store->Evict(db);
  }));
  return store;
}

absl::Status ResultStore::Publish(const std::string& key, const stored::Result& result,
                                  absl::Span<const int64_t> flows) {
  // A power cut may undo this commit, but then the flows are pending again and get the same result.
  const auto publish = [&](SQLite::Database& db) {
    auto known = Query(db, "SELECT id, stored, summary, details FROM results WHERE key = ?", key);
    int64_t id = 0;
    int stored = pb::SUMMARY;
    if (pb::Flow check; known.executeStep()) {
      id = known.getColumn(0);
      stored = known.getColumn(1);
      if (!MergeColumn(known.getColumn(2), check).ok() ||
          !MergeColumn(known.getColumn(3), check).ok()) {
        Query(db, "UPDATE results SET summary = ?, details = ? WHERE id = ?", result.summary(),
              result.details(), id)
            .exec();
      }
    } else {
      Query(db, "INSERT INTO results VALUES (NULL, ?1, ?2, ?2, ?3, ?4, NULL)", key, pb::SUMMARY,
            result.summary(), result.details())
          .exec();
      id = db.getLastInsertRowid();
    }
    known.reset();
    if (result.keep() > stored) WriteFrames(db, id, result);
    SQLite::Statement succeed(db, "UPDATE flows SET state = ?, result = ? WHERE id = ?");
    for (int64_t flow : flows) With(succeed, pb::SUCCEEDED, id, flow).exec();
    Evict(db);
  };
  return database_.Write(publish, Database::kLazy);
}

void ResultStore::Evict(SQLite::Database& db) {
  int64_t excess = Scalar(db, "SELECT bytes FROM cache_size") - cache_limit_;
  if (excess <= 0) return;
  std::set<int64_t> pinned;
  for (const std::lock_guard lock(pins_mutex_); int64_t flow : pins_) {
    pinned.insert(Scalar(db, "SELECT result FROM flows WHERE id = ?", flow));
  }
  std::vector<int64_t> victims;
  SQLite::Statement oldest(db, "SELECT result, bytes FROM cache ORDER BY turn");
  while (excess > 0 && oldest.executeStep()) {
    if (pinned.contains(oldest.getColumn(0))) continue;
    victims.push_back(oldest.getColumn(0));
    excess -= oldest.getColumn(1).getInt64();
  }
  oldest.reset();
  for (int64_t result : victims) ForgetFrames(db, result);
}

std::shared_ptr<void> ResultStore::Pin(int64_t flow) {
  const std::lock_guard lock(pins_mutex_);
  return {nullptr, [this, pin = pins_.insert(flow)](void* /*nothing*/) {
            const std::lock_guard unpin_lock(pins_mutex_);
            pins_.erase(pin);
          }};
}

absl::StatusOr<StoredFrames> ResultStore::Find(int64_t flow) {
  StoredFrames frames{};
  FRG_RETURN_IF_ERROR(database_.Read([&](SQLite::Database& db) {
    auto row = Query(db,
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
  // Reading must go on when the disk is full.
  const auto touch = [&](SQLite::Database& db) {
    Query(db, "UPDATE cache SET turn = (SELECT max(turn) + 1 FROM cache) WHERE result = ?",
          frames.result)
        .exec();
  };
  database_.Write(touch, Database::kLazy).IgnoreError();
  return frames;
}

absl::StatusOr<std::string> ResultStore::ReadFrame(const StoredFrames& frames, int frame) {
  return database_.Get([&](SQLite::Database& db) {
    auto row = Query(db,
                     "SELECT data FROM chunks JOIN results ON id = result "
                     "WHERE result = ? AND frame = ? AND stored = ?",
                     frames.result, frame, frames.stored);
    if (!row.executeStep()) throw StatusError(absl::DataLossError("a stored frame is missing"));
    return row.getColumn(0).getString();
  });
}

absl::Status ResultStore::DropFrames(int64_t result) {
  return database_.Write([&](SQLite::Database& db) { ForgetFrames(db, result); });
}

absl::StatusOr<int64_t> ResultStore::Stage(const pb::Flow& summary, const stored::Layout& layout) {
  int64_t id = 0;
  const auto stage = [&](SQLite::Database& db) {
    Query(db, "INSERT INTO results VALUES (NULL, NULL, ?1, ?1, ?2, ?3, ?4)", pb::TRAJECTORY,
          summary, pb::Flow(), layout)
        .exec();
    id = db.getLastInsertRowid();
  };
  FRG_RETURN_IF_ERROR(database_.Write(stage, Database::kLazy));
  return id;
}

absl::Status ResultStore::StageFrame(int64_t result, int frame, const std::string& data) {
  return database_.Write(
      [&](SQLite::Database& db) { Query(db, kAddChunk, result, frame, Blob{data}).exec(); },
      Database::kLazy);
}

absl::Status ResultStore::DiscardStaged(absl::Span<const int64_t> results) {
  return database_.Write([&](SQLite::Database& db) {
    for (int64_t id : results) Query(db, "DELETE FROM results WHERE id = ?", id).exec();
  });
}

absl::StatusOr<StoreSizes> ResultStore::Sizes() {
  return database_.Get([&](SQLite::Database& db) {
    return StoreSizes{Scalar(db, "SELECT bytes FROM cache_size"), cache_limit_,
                      Scalar(db, "PRAGMA page_count") * Scalar(db, "PRAGMA page_size")};
  });
}

}  // namespace frg
