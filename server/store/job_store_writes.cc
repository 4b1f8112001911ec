#include <ctime>

#include "server/store/flow_rows.h"

namespace frg {
namespace {

int64_t InsertFlow(Sql& db, int64_t sweep, const pb::Flow& request, pb::Keep keep, bool cached,
                   const std::optional<std::string>& request_id = {}) {
  db.Run(
      "INSERT INTO flows (sweep, state, cached, keep, created, request_id, request) "
      "VALUES (?, ?, ?, ?, ?, ?, ?)",
      sweep, pb::QUEUED, cached, keep, std::time(nullptr), request_id, request);
  return db.getLastInsertRowid();
}

void InsertFlows(Sql& db, int64_t sweep, absl::Span<FlowRecord> flows,
                 const std::optional<std::string>& request_id = {}) {
  for (FlowRecord& flow : flows) {
    FollowCache(db, flow);
    flow.sweep = sweep;
    flow.id = InsertFlow(db, sweep, flow.request, flow.keep, flow.course.done(), request_id);
    SaveProgress(db, flow);
  }
}

void Advance(Sql& db, FlowRecord& flow) {
  FollowCache(db, flow);
  SaveProgress(db, flow);
}

int64_t InsertSweep(Sql& db, const std::string& name) {
  if (db.Run("INSERT INTO sweeps (name, created, refining, lost) VALUES (?, ?, 0, 0) "
             "ON CONFLICT DO NOTHING",
             name, std::time(nullptr)) == 0) {
    throw StatusError(JobStore::NameTaken(name));
  }
  return db.getLastInsertRowid();
}

int64_t InsertImported(Sql& db, int64_t sweep, const pb::Flow& request, int64_t result) {
  const int64_t flow = InsertFlow(db, sweep, request, pb::TRAJECTORY, /*cached=*/false);
  db.Run("UPDATE flows SET state = ?1, result = ?2, result_key = ?2 WHERE id = ?3", pb::SUCCEEDED,
         result, flow);
  return flow;
}

// Runs `sql` for each flow, whose id is its last value.
template <typename... Values>
absl::Status ForFlows(Database& database, absl::Span<const int64_t> flows, const char* sql,
                      const Values&... values) {
  constexpr size_t kFlowsPerCommit = 1000;  // few enough for a full disk
  for (size_t first = 0; first < flows.size(); first += kFlowsPerCommit) {
    FRG_RETURN_IF_ERROR(database.Tidy([&](Sql& db) {
      for (int64_t flow : flows.subspan(first, kFlowsPerCommit)) db.Run(sql, values..., flow);
    }));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status JobStore::NameTaken(const std::string& name) {
  return absl::AlreadyExistsError(
      absl::StrCat("another sweep is named '", name, "'; choose a new name or remove that one"));
}

void JobStore::LookAhead(FlowRecord& flow) {
  const absl::Status status = Guarded([&] {
    while (!flow.course.done()) {
      FRG_ASSIGN_OR_RETURN(const auto summary, database_.Get([&](Sql& db) {
        return CachedSummary(db, flow.course.next());
      }));
      if (!summary) break;
      flow.Record(*summary);
    }
    return absl::OkStatus();
  });
  // The write that follows meets the same error, and reports it.
  if (!status.ok()) flow.Restart();
}

absl::Status JobStore::AddFlow(FlowRecord& flow, const std::string& request_id) {
  return database_.Write([&](Sql& db) {
    flow.id = db.Scalar("SELECT id FROM flows WHERE request_id = ?", request_id);
    if (flow.id != 0) {
      flow.course = {};
      return;
    }
    InsertFlows(db, kNoSweep, {&flow, 1},
                request_id.empty() ? std::nullopt : std::optional(request_id));
  });
}

absl::Status JobStore::AddSweep(const NewSweep& sweep, absl::Span<FlowRecord> flows) {
  return database_.Write([&](Sql& db) {
    const int64_t id = InsertSweep(db, sweep.request.name());
    db.Run(
        "UPDATE sweeps SET request = ?, refining = ?, solver = ?, solver_version = ?, model = ? "
        "WHERE id = ?",
        sweep.request, !sweep.request.refine().empty(), sweep.solver.name, sweep.solver.number,
        sweep.model, id);
    InsertFlows(db, id, flows);
  });
}

absl::Status JobStore::CatchUp(absl::Span<FlowRecord> flows) {
  return database_.Tidy([&](Sql& db) {
    for (FlowRecord& flow : flows) Advance(db, flow);
  });
}

absl::Status JobStore::ReplaceSweep(int64_t sweep, const pb::CreateSweepRequest& request,
                                    absl::Span<FlowRecord> flows) {
  return database_.Write([&](Sql& db) {
    db.Run("UPDATE sweeps SET request = ? WHERE id = ?", request, sweep);
    for (FlowRecord& flow : flows) {
      db.Run("INSERT OR IGNORE INTO findings SELECT id, result FROM flows WHERE id = ? AND result",
             flow.id);
      db.Run(
          "UPDATE flows SET state = ?, result = NULL, result_key = NULL, error = NULL, request = ? "
          "WHERE id = ?",
          pb::QUEUED, flow.request, flow.id);
      Advance(db, flow);
    }
  });
}

absl::Status JobStore::RenameSweep(int64_t sweep, const std::string& name) {
  return database_.Write([&](Sql& db) {
    if (db.Run("UPDATE OR IGNORE sweeps SET name = ? WHERE id = ?", name, sweep) == 0) {
      throw StatusError(NameTaken(name));
    }
  });
}

absl::Status JobStore::ExtendSweep(int64_t sweep, absl::Span<FlowRecord> flows) {
  return database_.Write([&](Sql& db) {
    // A cancel or a removal may have come first.
    if (db.Scalar("SELECT refining FROM sweeps WHERE id = ?", sweep) == 0) {
      throw StatusError(absl::CancelledError("the sweep is no longer being refined"));
    }
    InsertFlows(db, sweep, flows);
  });
}

absl::Status JobStore::AddImport(const std::string& name, int nk,
                                 absl::Span<const int64_t> results) {
  return database_.Write([&](Sql& db) {
    const int64_t sweep = InsertSweep(db, name);
    pb::Flow request;
    request.mutable_parameters()->set_nk(nk);
    request.set_imported(true);
    for (int64_t result : results) InsertImported(db, sweep, request, result);
  });
}

absl::Status JobStore::AddShared(const std::string& name, const SolverVersion& solver,
                                 absl::Span<const SharedResult> results) {
  return database_.Write([&](Sql& db) {
    const int64_t sweep = InsertSweep(db, name);
    db.Run("UPDATE sweeps SET solver = ?, solver_version = ? WHERE id = ?", solver.name,
           solver.number, sweep);
    pb::Flow request;
    request.set_shared(true);
    for (const auto& [staged, key] : results) {
      const int64_t flow = InsertImported(db, sweep, request, staged);
      if (!key) continue;
      db.Run("INSERT OR IGNORE INTO results VALUES (NULL, ?1, ?2, ?3, ?4, ?4, NULL)", key,
             kNeverComputed, pb::SUMMARY, pb::Flow());
      db.Run("INSERT INTO findings SELECT ?, id FROM results WHERE key = ?", flow, key);
    }
  });
}

absl::Status JobStore::Reopen(int64_t sweep, absl::Span<const int64_t> flows, bool refining) {
  return database_.Write([&](Sql& db) {
    for (int64_t flow : flows) {
      db.Run(
          "UPDATE flows SET state = ?, error = NULL, crashes = NULL WHERE id = ? AND +state IN (?, "
          "?)",
          pb::QUEUED, flow, pb::FAILED, pb::CANCELLED);
    }
    db.Run("UPDATE sweeps SET refining = ?, refinement_end = NULL, error = NULL WHERE id = ?",
           refining, sweep);
  });
}

absl::Status JobStore::EndRefinement(int64_t sweep, pb::State state,
                                     const std::optional<std::string>& error) {
  return database_.Tidy([&](Sql& db) {
    db.Run(
        "UPDATE sweeps SET refining = 0, refinement_end = nullif(?, ?), error = ? "
        "WHERE id = ? AND refining",
        state, pb::SUCCEEDED, error, sweep);
  });
}

absl::Status JobStore::Cancel(absl::Span<const int64_t> flows) {
  return ForFlows(database_, flows, "UPDATE flows SET state = ? WHERE state = ? AND id = ?",
                  pb::CANCELLED, pb::QUEUED);
}

absl::Status JobStore::Fail(absl::Span<const int64_t> flows, pb::Failure kind,
                            const std::string& error) {
  return ForFlows(database_, flows,
                  "UPDATE flows SET state = ?, failure = ?, error = ? WHERE state = ? AND id = ?",
                  pb::FAILED, kind, error, pb::QUEUED);
}

absl::Status JobStore::NoteCrash(absl::Span<const int64_t> flows, bool alone) {
  return ForFlows(database_, flows,
                  "UPDATE flows SET crashes = coalesce(crashes, 0) + ? WHERE id = ?", alone);
}

}  // namespace frg
