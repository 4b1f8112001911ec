#include <limits>

#include "server/store/flow_rows.h"
#include "server/store/upgrade.h"

namespace frg {
namespace {

constexpr const char* kFlowTables =
    " FROM flows LEFT JOIN sweeps ON sweeps.id = sweep LEFT JOIN results ON results.id = result "
    "WHERE removed IS NOT 1 AND ";
constexpr const char* kSweepColumns =
    "SELECT id, name, created, refining, refinement_end, error, lost, solver, solver_version, "
    "request IS NULL FROM sweeps WHERE NOT removed AND ";
constexpr const char* kNotRemoved = "sweep NOT IN (SELECT id FROM sweeps WHERE removed)";
constexpr int64_t kAfterAll = std::numeric_limits<int64_t>::max();

std::string FlowColumns() {
  return absl::StrCat(
      "SELECT flows.id, state, cached, flows.created, flows.error, flows.request, name, "
      "iif(key IS NULL, (SELECT stored FROM results WHERE id = ",
      kResultWithFrames,
      "), stored), result_key = CAST(coalesce(key, results.id) AS TEXT), failure, summary");
}

// The row holds FlowColumns(), and maybe the details.
pb::Flow ToFlow(SQLite::Statement& row) {
  pb::Flow flow;
  absl::Status intact;
  const auto state = static_cast<pb::State>(row.getColumn(1).getInt());
  if (state == pb::SUCCEEDED && row.getColumn(8).getInt() == 0) {
    intact = absl::DataLossError("stored data is damaged (the result is not this flow's)");
  }
  for (int i = 10; i < row.getColumnCount() && state == pb::SUCCEEDED && intact.ok(); ++i) {
    intact = MergeColumn(row.getColumn(i), flow);
  }
  if (!intact.ok()) flow.Clear();
  // The request comes last, since an unresolved order in it overrides the result's.
  intact.Update(MergeColumn(row.getColumn(5), flow));
  flow.set_id(row.getColumn(0).getUInt());
  flow.set_state(state);
  flow.set_cached(row.getColumn(2).getInt() != 0);
  flow.mutable_create_time()->set_seconds(row.getColumn(3).getInt64());
  if (!row.isColumnNull(4)) flow.set_error(row.getColumn(4).getString());
  if (state == pb::FAILED) flow.set_failure(static_cast<pb::Failure>(row.getColumn(9).getInt()));
  if (!row.isColumnNull(6)) flow.set_sweep(row.getColumn(6).getString());
  flow.set_stored(static_cast<pb::Keep>(row.getColumn(7).getInt()));
  BringUpToDate(flow);
  if (!intact.ok()) {
    flow.set_state(pb::FAILED);
    flow.set_failure(pb::DAMAGED);
    flow.set_error(absl::StrCat(intact.message(), "; submit or import the flow again"));
  }
  return flow;
}

// The rows hold a state, cached and a number of flows.
pb::Counts ToCounts(SQLite::Statement& rows) {
  pb::Counts counts;
  while (rows.executeStep()) {
    const int state = rows.getColumn(0);
    const uint32_t flows = rows.getColumn(2).getUInt();
    counts.set_total(counts.total() + flows);
    if (state == pb::QUEUED) counts.set_pending(counts.pending() + flows);
    if (state == pb::SUCCEEDED) counts.set_succeeded(counts.succeeded() + flows);
    if (state == pb::FAILED) counts.set_failed(counts.failed() + flows);
    if (state == pb::CANCELLED) counts.set_cancelled(counts.cancelled() + flows);
    if (rows.getColumn(1).getInt() != 0) counts.set_cached(counts.cached() + flows);
  }
  return counts;
}

SweepRecord ToSweep(Sql& db, SQLite::Statement& row) {
  SweepRecord record{.id = row.getColumn(0), .refining = row.getColumn(3).getInt() != 0};
  record.sweep.set_name(row.getColumn(1).getString());
  record.sweep.mutable_create_time()->set_seconds(row.getColumn(2).getInt64());
  if (!row.isColumnNull(4)) {
    record.refinement_end = static_cast<pb::State>(row.getColumn(4).getInt());
  }
  if (!row.isColumnNull(5)) record.sweep.set_error(row.getColumn(5).getString());
  if (!row.isColumnNull(7)) record.solver = {row.getColumn(7).getString(), row.getColumn(8)};
  record.sweep.set_imported(!record.solver);
  record.sweep.set_shared(record.solver && row.getColumn(9).getInt() != 0);
  *record.sweep.mutable_counts() =
      ToCounts(db.Query("SELECT state, cached, flows FROM counts WHERE sweep = ?", record.id));
  record.sweep.mutable_counts()->set_removed(row.getColumn(6).getUInt());
  return record;
}

std::vector<SweepRecord> ToSweeps(Sql& db, SQLite::Statement& rows) {
  std::vector<SweepRecord> sweeps;
  while (rows.executeStep()) sweeps.push_back(ToSweep(db, rows));
  return sweeps;
}

}  // namespace

absl::StatusOr<std::vector<FlowRecord>> JobStore::Unfinished(std::optional<int64_t> sweep) {
  return database_.Get([&](Sql& db) {
    const std::string select = absl::StrCat(
        "SELECT id, sweep, keep, iif(state = ?1, crashes, NULL), request FROM flows WHERE ",
        kNotRemoved);
    auto& row = sweep ? db.Query(select + " AND sweep = ?2 AND state != ?3 ORDER BY id", pb::QUEUED,
                                 *sweep, pb::SUCCEEDED)
                      : db.Query(select + " AND state = ?1 ORDER BY id", pb::QUEUED);
    std::vector<FlowRecord> flows;
    while (row.executeStep()) {
      FlowRecord& flow = flows.emplace_back();
      flow.id = row.getColumn(0);
      flow.sweep = row.getColumn(1);
      flow.keep = static_cast<pb::Keep>(row.getColumn(2).getInt());
      if (!row.isColumnNull(3)) flow.crashes = row.getColumn(3).getInt();
      // A damaged request stays empty, and the queue fails it.
      MergeColumn(row.getColumn(4), flow.request).IgnoreError();
      BringRequestUpToDate(flow.request);
    }
    return flows;
  });
}

absl::StatusOr<pb::Flow> JobStore::GetFlow(int64_t id) {
  return database_.Get([&](Sql& db) {
    auto& row = db.Query(absl::StrCat(FlowColumns(), ", details", kFlowTables, "flows.id = ?"), id);
    if (!row.executeStep()) {
      throw StatusError(absl::NotFoundError(absl::StrCat("there is no flow ", id)));
    }
    return ToFlow(row);
  });
}

absl::StatusOr<std::vector<pb::Flow>> JobStore::ListFlows(const FlowFilter& filter) {
  return database_.Get([&](Sql& db) {
    // The unary plus keeps SQLite on the sweep's index.
    const char* rest = filter.sweep   ? "sweep = ?1 AND (?2 IS NULL OR +state = ?2) "
                                        "AND flows.id > ?3 ORDER BY flows.id"
                       : filter.state ? "state = ?2 AND flows.id < ?3 ORDER BY flows.id DESC"
                                      : "flows.id < ?3 ORDER BY flows.id DESC";
    auto& row =
        db.Query(absl::StrCat(FlowColumns(), kFlowTables, rest, " LIMIT ?4"), filter.sweep,
                 filter.state, filter.after.value_or(filter.sweep ? 0 : kAfterAll), filter.limit);
    std::vector<pb::Flow> flows;
    while (row.executeStep()) flows.push_back(ToFlow(row));
    return flows;
  });
}

absl::StatusOr<std::vector<pb::Flow>> JobStore::FlowsOf(int64_t sweep) {
  std::vector<pb::Flow> flows;
  // Page by page, so that other readers get their turn.
  for (FlowFilter filter{.sweep = sweep, .limit = 1000}; true; filter.after = flows.back().id()) {
    FRG_ASSIGN_OR_RETURN(auto page, ListFlows(filter));
    if (page.empty()) return flows;
    std::move(page.begin(), page.end(), std::back_inserter(flows));
  }
}

absl::StatusOr<std::vector<int64_t>> JobStore::PendingFlows(int64_t sweep) {
  return database_.Get([&](Sql& db) {
    return Integers(
        db.Query("SELECT id FROM flows WHERE sweep = ? AND +state = ?", sweep, pb::QUEUED));
  });
}

absl::StatusOr<SweepRecord> JobStore::GetSweep(const std::string& name) {
  return database_.Get([&](Sql& db) {
    auto& row = db.Query(absl::StrCat(kSweepColumns, "name = ?"), name);
    if (!row.executeStep()) {
      throw StatusError(
          absl::NotFoundError(absl::StrCat("there is no sweep named '", name.substr(0, 200), "'")));
    }
    return ToSweep(db, row);
  });
}

absl::StatusOr<pb::CreateSweepRequest> JobStore::GetSweepRequest(int64_t sweep) {
  return database_.Get([&](Sql& db) {
    pb::CreateSweepRequest request;
    auto& row = db.Query("SELECT request FROM sweeps WHERE id = ? AND request IS NOT NULL", sweep);
    if (row.executeStep()) OrThrow(MergeColumn(row.getColumn(0), request));
    return request;
  });
}

absl::StatusOr<std::vector<SweepRecord>> JobStore::ListSweeps(std::optional<int64_t> after,
                                                              int limit) {
  return database_.Get([&](Sql& db) {
    return ToSweeps(db, db.Query(absl::StrCat(kSweepColumns, "id < ? ORDER BY id DESC LIMIT ?"),
                                 after.value_or(kAfterAll), limit));
  });
}

absl::StatusOr<std::vector<SweepRecord>> JobStore::SweepsStartingWith(const std::string& prefix) {
  return database_.Get([&](Sql& db) {
    return ToSweeps(db, db.Query(absl::StrCat(kSweepColumns, "instr(name, ?) = 1"), prefix));
  });
}

absl::StatusOr<std::vector<int64_t>> JobStore::SweepsToRefine() {
  return database_.Get([&](Sql& db) {
    return Integers(
        db.Query("SELECT id FROM sweeps WHERE refining AND NOT EXISTS (SELECT 1 FROM counts "
                 "WHERE sweep = id AND state = ? AND flows > 0)",
                 pb::QUEUED));
  });
}

absl::StatusOr<pb::Counts> JobStore::CountFlows() {
  return database_.Get([&](Sql& db) {
    return ToCounts(
        db.Query(absl::StrCat("SELECT state, cached, flows FROM counts WHERE ", kNotRemoved)));
  });
}

}  // namespace frg
