// What the stores' sources share about the rows of flows. Errors are thrown.
#pragma once

#include <algorithm>

#include "server/store/job_store.h"
#include "server/store/sql.h"

namespace frg {

// On a full disk a commit can delete this many frames, each of which may rewrite a page.
inline constexpr int kFramesPerCommit = 128;

// A shared flow's own result has no key, so it answers no request, and it has no frames. Those are
// computed here, into the result with the key of its parameters, which is the flow's one finding.
// Until then that result is an empty row with this as `computed`.
inline constexpr int kNeverComputed = pb::KEEP_UNSPECIFIED;

// The result that holds the frames of a row of flows.
inline constexpr const char* kResultWithFrames =
    "iif(flows.result_key = CAST(flows.result AS TEXT), "
    "coalesce((SELECT result FROM findings WHERE flow = flows.id), flows.result), flows.result)";

// Deletes up to `most` frames of a result, and says how many.
inline int DeleteFrames(Sql& db, int64_t result, int most) {
  return db.Run(
      "DELETE FROM chunks WHERE rowid IN (SELECT rowid FROM chunks WHERE result = ? LIMIT ?)",
      result, most);
}

// The summary of a step's result. A damaged one counts as missing, so asking again repairs it.
inline std::optional<pb::Flow> CachedSummary(Sql& db, const Course::Step& step) {
  auto& row = db.Query("SELECT summary, details FROM results WHERE key = ? AND computed >= ?",
                       step.problem->Key(), step.keep);
  pb::Flow summary;
  if (!row.executeStep() || !MergeColumn(row.getColumn(0), summary).ok() ||
      !Unpack(row.getColumn(1).getString()).ok()) {
    return std::nullopt;
  }
  return summary;
}

// 0 if there is no such result.
inline int64_t ResultWithKey(Sql& db, const std::string& key) {
  return db.Scalar("SELECT id FROM results WHERE key = ? AND computed != ?", key, kNeverComputed);
}

// Takes the course as far as stored results go now: some may have come or gone since it moved on.
inline void FollowCache(Sql& db, FlowRecord& flow) {
  const auto is_gone = [&](const std::string& key) { return ResultWithKey(db, key) == 0; };
  if (std::ranges::any_of(flow.keys, is_gone)) flow.Restart();
  while (!flow.course.done()) {
    const std::optional<pb::Flow> summary = CachedSummary(db, flow.course.next());
    if (!summary) return;
    flow.Record(*summary);
  }
}

// Records how far a pending flow has come. It succeeds if its course is done.
inline void SaveProgress(Sql& db, const FlowRecord& flow) {
  const Course& course = flow.course;
  if (flow.request.check() != pb::UNCHECKED) {
    for (const std::string& key : flow.keys) {
      db.Run("INSERT OR IGNORE INTO findings VALUES (?, ?)", flow.id, ResultWithKey(db, key));
    }
  }
  if (!course.done()) return;
  pb::Flow request = flow.request;
  course.Conclude(request);
  const std::string& key = flow.keys.at(course.answer() - 1);
  db.Run("UPDATE flows SET state = ?, result = ?, result_key = ?, request = ? WHERE id = ?",
         pb::SUCCEEDED, ResultWithKey(db, key), key, request, flow.id);
}

}  // namespace frg
