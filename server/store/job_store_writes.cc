#include <ctime>

#include "server/store/job_store.h"
#include "server/store/sql.h"

namespace frg {
namespace {

constexpr const char* kAddFlow =
    "INSERT INTO flows (sweep, state, cached, keep, created, result, request_id, request) "
    "VALUES (?, ?, ?, ?, ?, ?, ?, ?)";

void InsertFlows(Sql& db, int64_t sweep, absl::Span<FlowRecord> flows,
                 const std::optional<std::string>& request_id = {}) {
  for (FlowRecord& flow : flows) {
    // A damaged result counts as missing, so asking again repairs it.
    std::optional<int64_t> result;
    auto& cached =
        db.Query("SELECT id, summary, details FROM results WHERE key = ? AND computed >= ?",
                 flow.key, flow.keep);
    if (!flow.recompute && cached.executeStep() && Unpack(cached.getColumn(1).getString()).ok() &&
        Unpack(cached.getColumn(2).getString()).ok()) {
      result = cached.getColumn(0).getInt64();
    }
    flow.sweep = sweep;
    flow.pending = !result;
    db.Run(kAddFlow, sweep, result ? pb::SUCCEEDED : pb::QUEUED, result.has_value(), flow.keep,
           std::time(nullptr), result, request_id, flow.request);
    flow.id = db.getLastInsertRowid();
  }
}

int64_t InsertSweep(Sql& db, const std::string& name,
                    const std::optional<pb::CreateSweepRequest>& request) {
  if (db.Run("INSERT INTO sweeps VALUES (NULL, ?, ?, ?, ?) ON CONFLICT DO NOTHING", name,
             std::time(nullptr), request && !request->refine().empty(), request) == 0) {
    throw StatusError(JobStore::NameTaken(name));
  }
  return db.getLastInsertRowid();
}

// Runs `sql` for each flow, whose id is its last value.
template <typename... Values>
absl::Status ForFlows(Database& database, absl::Span<const int64_t> flows, const char* sql,
                      const Values&... values) {
  return database.Write([&](Sql& db) {
    for (int64_t flow : flows) db.Run(sql, values..., flow);
  });
}

}  // namespace

absl::Status JobStore::NameTaken(const std::string& name) {
  return absl::AlreadyExistsError(
      absl::StrCat("another sweep is named '", name, "'; choose a new name or remove that one"));
}

absl::Status JobStore::AddFlow(FlowRecord& flow, const std::string& request_id) {
  return database_.Write([&](Sql& db) {
    flow.id = db.Scalar("SELECT id FROM flows WHERE request_id = ?", request_id);
    flow.pending = false;
    if (flow.id != 0) return;
    InsertFlows(db, kNoSweep, {&flow, 1},
                request_id.empty() ? std::nullopt : std::optional(request_id));
  });
}

absl::Status JobStore::AddSweep(const pb::CreateSweepRequest& request,
                                absl::Span<FlowRecord> flows) {
  return database_.Write(
      [&](Sql& db) { InsertFlows(db, InsertSweep(db, request.name(), request), flows); });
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
    const int64_t sweep = InsertSweep(db, name, std::nullopt);
    pb::Flow request;
    request.mutable_parameters()->set_nk(nk);
    request.set_imported(true);
    for (int64_t result : results) {
      db.Run(kAddFlow, sweep, pb::SUCCEEDED, false, pb::TRAJECTORY, std::time(nullptr), result,
             std::optional<std::string>(), request);
    }
  });
}

absl::Status JobStore::Reopen(int64_t sweep, bool refining) {
  return database_.Write([&](Sql& db) {
    db.Run(
        "UPDATE flows SET state = ?, error = NULL, crashes = NULL "
        "WHERE sweep = ? AND +state IN (?, ?)",
        pb::QUEUED, sweep, pb::FAILED, pb::CANCELLED);
    db.Run("UPDATE sweeps SET refining = ? WHERE id = ?", refining, sweep);
  });
}

absl::Status JobStore::StopRefining(int64_t sweep) {
  return database_.Write(
      [&](Sql& db) { db.Run("UPDATE sweeps SET refining = 0 WHERE id = ? AND refining", sweep); });
}

absl::Status JobStore::End(absl::Span<const int64_t> flows, pb::State state,
                           const std::optional<std::string>& error) {
  return ForFlows(database_, flows,
                  "UPDATE flows SET state = ?, error = ? WHERE state = ? AND id = ?", state, error,
                  pb::QUEUED);
}

absl::Status JobStore::NoteCrash(absl::Span<const int64_t> flows, bool alone) {
  return ForFlows(database_, flows,
                  "UPDATE flows SET crashes = coalesce(crashes, 0) + ? WHERE id = ?", alone);
}

absl::Status JobStore::RemoveFlows(absl::Span<const int64_t> flows) {
  return ForFlows(database_, flows, "DELETE FROM flows WHERE id = ?");
}

absl::Status JobStore::RemoveEmptySweep(int64_t sweep) {
  return database_.Write([&](Sql& db) {
    if (db.Scalar("SELECT 1 FROM flows WHERE sweep = ?", sweep) != 0) return;
    db.Run("DELETE FROM counts WHERE sweep = ?", sweep);
    db.Run("DELETE FROM sweeps WHERE id = ?", sweep);
  });
}

}  // namespace frg
