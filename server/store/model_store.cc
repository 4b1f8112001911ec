#include "server/store/model_store.h"

#include <ctime>
#include <limits>

#include "server/store/sql.h"
#include "server/store/upgrade.h"

namespace frg {
namespace {

void WriteArrays(Sql& db, int64_t id, const Arrays& arrays) {
  db.Run("DELETE FROM model_arrays WHERE model = ?", id);
  int piece = 0;
  OrThrow(SendArrays(arrays, [&](const pb::ArrayChunk& chunk) {
    db.Run("INSERT INTO model_arrays VALUES (?, ?, ?)", id, piece++, chunk);
    return absl::OkStatus();
  }));
}

pb::State StoredState(const pb::Model& model) {
  return HasEnded(model.state()) ? model.state() : pb::QUEUED;
}

}  // namespace

absl::StatusOr<ModelRecord> ModelStore::Add(const pb::Model& model, const Arrays& arrays) {
  ModelRecord record{.model = model};
  FRG_RETURN_IF_ERROR(database_.Write([&](Sql& db) {
    record.model.set_version(1 +
                             static_cast<int>(db.Scalar(
                                 "SELECT max(version) FROM models WHERE name = ?", model.name())));
    record.model.mutable_create_time()->set_seconds(std::time(nullptr));
    db.Run("INSERT INTO models VALUES (NULL, ?, ?, ?, 0, ?)", model.name(), record.model.version(),
           StoredState(model), record.model);
    record.id = db.getLastInsertRowid();
    WriteArrays(db, record.id, arrays);
  }));
  return record;
}

absl::Status ModelStore::Update(int64_t id, const pb::Model& model, const Arrays& arrays) {
  const auto update = [&](Sql& db) {
    if (db.Run("UPDATE models SET state = ?, description = ? WHERE id = ? AND state = ?",
               StoredState(model), model, id, pb::QUEUED) > 0) {
      WriteArrays(db, id, arrays);
    }
  };
  return arrays.empty() ? database_.Tidy(update) : database_.Write(update);
}

absl::Status ModelStore::NoteCrash(int64_t id) {
  return database_.Tidy(
      [&](Sql& db) { db.Run("UPDATE models SET crashes = crashes + 1 WHERE id = ?", id); });
}

absl::Status ModelStore::Remove(const std::vector<ModelRecord>& records) {
  return database_.Tidy([&](Sql& db) {
    for (const ModelRecord& record : records) db.Run("DELETE FROM models WHERE id = ?", record.id);
  });
}

absl::StatusOr<std::vector<ModelRecord>> ModelStore::Find(const ModelFilter& filter) {
  return database_.Get([&](Sql& db) {
    auto& row = db.Query(
        "SELECT id, crashes, name, version, state, description FROM models "
        "WHERE (?1 IS NULL OR name = ?1) AND (?2 IS NULL OR version = ?2) "
        "AND (?3 IS NULL OR state = ?3) AND (?4 IS NULL OR id < ?4) "
        "ORDER BY id DESC LIMIT ?5",
        filter.name, filter.version, filter.state, filter.after, filter.limit);
    std::vector<ModelRecord> records;
    while (row.executeStep()) {
      ModelRecord& record = records.emplace_back(ModelRecord{row.getColumn(0), row.getColumn(1)});
      const absl::Status intact = MergeColumn(row.getColumn(5), record.model);
      record.model.set_name(row.getColumn(2).getString());
      record.model.set_version(row.getColumn(3));
      record.model.set_state(intact.ok() ? static_cast<pb::State>(row.getColumn(4).getInt())
                                         : pb::FAILED);
      if (!intact.ok()) record.model.set_error(std::string(intact.message()));
      BringUpToDate(record.model);
    }
    return records;
  });
}

absl::StatusOr<Arrays> ModelStore::ReadArrays(int64_t id) {
  ArrayCollector collector(std::numeric_limits<size_t>::max());
  // A transaction for each piece, so that other readers get their turn.
  for (int piece = 0, found = 1; found > 0; ++piece) {
    FRG_RETURN_IF_ERROR(database_.Read([&](Sql& db) {
      auto& row =
          db.Query("SELECT data FROM model_arrays WHERE model = ? AND piece = ?", id, piece);
      pb::ArrayChunk chunk;
      found = static_cast<int>(row.executeStep());
      if (found > 0) OrThrow(MergeColumn(row.getColumn(0), chunk));
      OrThrow(collector.Add(chunk));
    }));
  }
  return std::move(collector).Finish();
}

}  // namespace frg
