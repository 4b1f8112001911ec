#include "server/store/schema.h"

#include <sqlite3.h>

#include <array>

#include "server/store/sql.h"

namespace frg {
namespace {

constexpr int kApplicationId = 0x66726764;  // "frgd"

// Entry i takes a file from format version i to i + 1. A released entry never changes.
// States and levels of keeping are the numbers of flow.proto. Blobs are packed messages.
constexpr std::array kMigrations = {R"sql(
  -- One per computation or imported flow.
  CREATE TABLE results (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT UNIQUE,            -- null if imported
    computed INTEGER NOT NULL,  -- the most that was ever kept
    stored INTEGER NOT NULL,
    summary BLOB NOT NULL,
    details BLOB NOT NULL,
    layout BLOB
  );
  CREATE TABLE chunks (
    result INTEGER NOT NULL REFERENCES results ON DELETE CASCADE,
    frame INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (result, frame)
  );

  -- The results whose chunks may be evicted. Using one gives it a new, highest turn.
  CREATE TABLE cache (
    turn INTEGER PRIMARY KEY,
    result INTEGER NOT NULL UNIQUE REFERENCES results ON DELETE CASCADE,
    bytes INTEGER NOT NULL
  );
  CREATE TABLE cache_size (bytes INTEGER NOT NULL);
  INSERT INTO cache_size VALUES (0);
  CREATE TRIGGER cache_grows AFTER INSERT ON cache BEGIN
    UPDATE cache_size SET bytes = bytes + new.bytes;
  END;
  CREATE TRIGGER cache_shrinks AFTER DELETE ON cache BEGIN
    UPDATE cache_size SET bytes = bytes - old.bytes;
  END;

  CREATE TABLE sweeps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    created INTEGER NOT NULL,  -- seconds since 1970
    refining INTEGER NOT NULL,
    request BLOB               -- null if imported
  );
  CREATE INDEX sweeps_refining ON sweeps (id) WHERE refining;

  -- One per request. A running flow is still QUEUED here.
  CREATE TABLE flows (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    sweep INTEGER NOT NULL,  -- 0 for none
    state INTEGER NOT NULL,
    cached INTEGER NOT NULL,
    keep INTEGER NOT NULL,
    created INTEGER NOT NULL,
    result INTEGER REFERENCES results,
    crashes INTEGER,         -- while running alone; null if it never ran during a crash
    error TEXT,
    request_id TEXT,
    request BLOB NOT NULL
  );
  CREATE INDEX flows_by_sweep ON flows (sweep);
  CREATE INDEX flows_by_state ON flows (state);
  CREATE INDEX flows_by_result ON flows (result);
  CREATE UNIQUE INDEX flows_by_request ON flows (request_id) WHERE request_id IS NOT NULL;

  -- So that counting never reads the flows.
  CREATE TABLE counts (
    sweep INTEGER, state INTEGER, cached INTEGER, flows INTEGER,
    PRIMARY KEY (sweep, state, cached)
  ) WITHOUT ROWID;
  CREATE TRIGGER flow_added AFTER INSERT ON flows BEGIN
    INSERT INTO counts VALUES (new.sweep, new.state, new.cached, 1)
      ON CONFLICT DO UPDATE SET flows = flows + 1;
  END;
  CREATE TRIGGER flow_changed AFTER UPDATE OF state, cached ON flows BEGIN
    INSERT INTO counts
      VALUES (old.sweep, old.state, old.cached, -1), (new.sweep, new.state, new.cached, 1)
      ON CONFLICT DO UPDATE SET flows = flows + excluded.flows;
  END;
  CREATE TRIGGER flow_removed AFTER DELETE ON flows BEGIN
    UPDATE counts SET flows = flows - 1
      WHERE (sweep, state, cached) = (old.sweep, old.state, old.cached);
    DELETE FROM results
      WHERE id = old.result AND NOT EXISTS (SELECT 1 FROM flows WHERE result = old.result);
  END;

  -- A running training is QUEUED here, and its arrays are its last checkpoint.
  CREATE TABLE models (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    state INTEGER NOT NULL,
    crashes INTEGER NOT NULL,
    description BLOB NOT NULL,
    UNIQUE (name, version)
  );
  CREATE TABLE model_arrays (
    model INTEGER NOT NULL REFERENCES models ON DELETE CASCADE,
    piece INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (model, piece)
  );
)sql",
                                    R"sql(
  -- What `result` must lead to: that row's key, or for an imported flow its id. A flipped bit in
  -- `result` would otherwise show another flow's numbers.
  ALTER TABLE flows ADD COLUMN result_key TEXT;
  UPDATE flows SET result_key = (SELECT coalesce(key, id) FROM results WHERE id = result);

  -- The results at other resolutions that a flow was compared with, or for a shared flow the one
  -- that is computed here for its frames. They stay as long as it does.
  CREATE TABLE findings (
    flow INTEGER NOT NULL REFERENCES flows ON DELETE CASCADE,
    result INTEGER NOT NULL REFERENCES results,
    PRIMARY KEY (flow, result)
  ) WITHOUT ROWID;
  CREATE INDEX findings_by_result ON findings (result);
  CREATE VIEW unused_results AS SELECT id FROM results
    WHERE NOT EXISTS (SELECT 1 FROM flows WHERE result = results.id)
      AND NOT EXISTS (SELECT 1 FROM findings WHERE result = results.id);
  CREATE TRIGGER finding_removed AFTER DELETE ON findings BEGIN
    DELETE FROM results WHERE id = (SELECT id FROM unused_results WHERE id = old.result);
  END;
  DROP TRIGGER flow_removed;
  CREATE TRIGGER flow_removed AFTER DELETE ON flows BEGIN
    UPDATE counts SET flows = flows - 1
      WHERE (sweep, state, cached) = (old.sweep, old.state, old.cached);
    DELETE FROM results WHERE id = (SELECT id FROM unused_results WHERE id = old.result);
  END;

  -- The flows that were removed from a sweep; null until they have been counted from its request.
  ALTER TABLE sweeps ADD COLUMN lost INTEGER;
  -- FAILED or CANCELLED if its refinement ended early, and why it failed.
  ALTER TABLE sweeps ADD COLUMN refinement_end INTEGER;
  ALTER TABLE sweeps ADD COLUMN error TEXT;
  -- Of its earliest results; null if imported.
  ALTER TABLE sweeps ADD COLUMN solver TEXT;
  ALTER TABLE sweeps ADD COLUMN solver_version INTEGER;
  UPDATE sweeps SET solver = 'patch',
    solver_version = iif(EXISTS (SELECT 1 FROM flows WHERE sweep = sweeps.id AND result), 1, 2)
    WHERE request IS NOT NULL;

  -- Marking a sweep as removed takes one small commit, after which nobody sees it or its flows.
  -- Their rows are then deleted a few at a time.
  ALTER TABLE sweeps ADD COLUMN removed INTEGER NOT NULL DEFAULT 0;
  CREATE INDEX sweeps_removed ON sweeps (id) WHERE removed;
  CREATE TRIGGER sweep_removed AFTER UPDATE OF removed ON sweeps BEGIN
    UPDATE sweeps SET name = 'frgd:removed-' || id, refining = 0 WHERE id = new.id;
  END;
  UPDATE sweeps SET removed = 1 WHERE name GLOB 'frgd:restore-*';

  -- A single flow is removed by moving it to such a sweep, so the counts follow that too.
  DROP TRIGGER flow_changed;
  CREATE TRIGGER flow_changed AFTER UPDATE OF sweep, state, cached ON flows BEGIN
    INSERT INTO counts
      VALUES (old.sweep, old.state, old.cached, -1), (new.sweep, new.state, new.cached, 1)
      ON CONFLICT DO UPDATE SET flows = flows + excluded.flows;
  END;

  -- By the id of their content. They are small, and stay.
  CREATE TABLE systems (id TEXT PRIMARY KEY, definition BLOB NOT NULL);

  -- The model whose training made the sweep, and with which it goes.
  ALTER TABLE sweeps ADD COLUMN model INTEGER REFERENCES models ON DELETE SET NULL;
  UPDATE sweeps SET model = (SELECT id FROM models WHERE sweeps.name GLOB 'frgd:model-' || id || '-*');
  CREATE TRIGGER model_removed BEFORE DELETE ON models BEGIN
    UPDATE sweeps SET removed = 1 WHERE model = old.id;
  END;
)sql",
                                    R"sql(
  -- The kind of a FAILED flow's error, which so far only its wording has told.
  ALTER TABLE flows ADD COLUMN failure INTEGER;
  UPDATE flows SET failure = iif(instr(error, 'that is outside the method'), 2, 5) WHERE state = 4;
)sql"};

}  // namespace

void CheckSchema(Sql& db) {
  const int64_t version = db.Scalar("PRAGMA user_version");
  if (db.Scalar("PRAGMA application_id") != kApplicationId &&
      db.Scalar("SELECT count(*) FROM sqlite_schema") > 0) {
    throw StatusError(absl::FailedPreconditionError("this is not a database of frgd"));
  }
  if (version > std::ssize(kMigrations)) {
    throw StatusError(
        absl::FailedPreconditionError(absl::StrCat("the database has format version ", version,
                                                   ", from a newer release; this "
                                                   "frgd reads up to version ",
                                                   kMigrations.size(), ", so upgrade it")));
  }
}

void UpgradeSchema(Sql& db) {
  for (auto version = db.Scalar("PRAGMA user_version"); version < std::ssize(kMigrations);) {
    db.exec(kMigrations.at(version));
    db.exec(absl::StrCat("PRAGMA application_id = ", kApplicationId,
                         "; PRAGMA user_version = ", ++version));
  }
}

void CheckContents(Sql& db, const std::function<absl::Status()>& keep_going) {
  if (const std::string finding = db.execAndGet("PRAGMA integrity_check(1)"); finding != "ok") {
    throw SQLite::Exception(finding, SQLITE_CORRUPT);
  }
  // Each query finds rows that contradict each other.
  constexpr std::array<std::pair<const char*, const char*>, 6> kContradictions = {{
      {"a row refers to one that is missing", "SELECT 1 FROM pragma_foreign_key_check"},
      {"a flow has another's result",
       "SELECT 1 FROM flows LEFT JOIN results ON results.id = result "
       "WHERE result_key IS NOT CAST(coalesce(key, results.id) AS TEXT)"},
      {"flows are not as they were counted",
       "SELECT 1 FROM (SELECT sweep, state, cached, flows FROM counts "
       "UNION ALL SELECT sweep, state, cached, -1 FROM flows) "
       "GROUP BY sweep, state, cached HAVING sum(flows) != 0"},
      {"a flow's sweep is missing",
       "SELECT 1 FROM flows WHERE sweep != 0 AND sweep NOT IN (SELECT id FROM sweeps)"},
      {"an imported flow has lost snapshots",
       "SELECT 1 FROM flows JOIN sweeps ON sweeps.id = sweep JOIN chunks USING (result) "
       "WHERE sweeps.request IS NULL AND NOT removed GROUP BY result "
       "HAVING count(*) != max(frame) + 1"},
      {"a model has lost arrays",
       "SELECT 1 FROM model_arrays GROUP BY model HAVING count(*) != max(piece) + 1"},
  }};
  for (const auto& [what, query] : kContradictions) {
    OrThrow(keep_going());
    if (db.Scalar(query) != 0) throw SQLite::Exception(what, SQLITE_CORRUPT);
  }
  SQLite::Statement& blobs = db.Query(R"sql(
    SELECT summary FROM results
    UNION ALL SELECT details FROM results
    UNION ALL SELECT layout FROM results
    UNION ALL SELECT data FROM chunks WHERE result IN (SELECT id FROM results WHERE key IS NULL)
    UNION ALL SELECT request FROM sweeps
    UNION ALL SELECT request FROM flows
    UNION ALL SELECT definition FROM systems
    UNION ALL SELECT description FROM models
    UNION ALL SELECT data FROM model_arrays)sql");
  while (blobs.executeStep()) {
    OrThrow(keep_going());
    if (!blobs.isColumnNull(0)) OrThrow(Unpack(blobs.getColumn(0).getString()).status());
  }
}

}  // namespace frg
