// The record of every request: flows and sweeps.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "common/messages.h"
#include "frg/v1/sweep.pb.h"
#include "server/store/database.h"
#include "server/trajectory/course.h"

namespace frg {

inline constexpr int64_t kNoSweep = 0;

// A flow's row, as the queue needs it.
struct FlowRecord {
  // Takes the course one step on. That may find a symmetry, so no lock should be held.
  void Record(const pb::Flow& summary) {
    keys.push_back(course.next().problem->Key());
    course.Record(summary, std::ssize(keys));
  }
  void Restart() {
    keys.clear();
    course.Restart();
  }

  pb::Flow request;  // parameters, requested, check and replaces
  pb::Keep keep = pb::TRAJECTORY;
  Course course;  // not stored: it follows from the request and the cache
  // Of the course's results. It knows them by their place here, counted from 1, so that it can move
  // on before a result has a row.
  std::vector<std::string> keys;
  std::shared_ptr<void> memory;  // counts this record against the budget
  int64_t id = 0;
  int64_t sweep = kNoSweep;
  std::optional<int> crashes;  // while running alone; none if it never ran during a crash
};

struct SweepRecord {
  int64_t id;
  bool refining;
  std::optional<pb::State> refinement_end;  // FAILED or CANCELLED if that ended early
  std::optional<SolverVersion> solver;      // when it was made; absent if imported
  pb::Sweep sweep;                          // without its state
};

struct NewSweep {
  pb::CreateSweepRequest request;
  SolverVersion solver;
  std::optional<int64_t> model;  // with which it is removed
};

struct SharedResult {
  int64_t staged;
  // Of the same flow computed here; absent if today's solver would give another result.
  std::optional<std::string> key;
};

struct FlowFilter {
  std::optional<int64_t> sweep;  // its flows come oldest first; otherwise newest first
  std::optional<pb::State> state;
  std::optional<int64_t> after;  // an id, in that order
  int limit;
};

// Thread-safe.
class JobStore {
 public:
  explicit JobStore(Database& database) : database_(database) {}

  // Takes a course as far as the cache goes, outside any transaction. The writes below then have
  // only the steps left that were stored in between.
  void LookAhead(FlowRecord& flow);

  // These give each flow its id, and take its course as far as the cache goes. If that is all the
  // way, the flow has succeeded. A request whose id is known gets the earlier flow's id, and a
  // course with nothing to do.
  absl::Status AddFlow(FlowRecord& flow, const std::string& request_id);
  absl::Status AddSweep(const NewSweep& sweep, absl::Span<FlowRecord> flows);
  absl::Status ExtendSweep(int64_t sweep, absl::Span<FlowRecord> flows);
  // The same for pending flows that are stored already.
  absl::Status CatchUp(absl::Span<FlowRecord> flows);
  // The same for a sweep that gets another request, and its flows with it.
  absl::Status ReplaceSweep(int64_t sweep, const pb::CreateSweepRequest& request,
                            absl::Span<FlowRecord> flows);

  absl::Status RenameSweep(int64_t sweep, const std::string& name);
  static absl::Status NameTaken(const std::string& name);

  // Makes a sweep of staged results.
  absl::Status AddImport(const std::string& name, int nk, absl::Span<const int64_t> results);
  absl::Status AddShared(const std::string& name, const SolverVersion& solver,
                         absl::Span<const SharedResult> results);

  // Those of the sweep's `flows` that have failed or were cancelled become pending again.
  absl::Status Reopen(int64_t sweep, absl::Span<const int64_t> flows, bool refining);
  // Does nothing unless the sweep is being refined.
  absl::Status EndRefinement(int64_t sweep, pb::State state,
                             const std::optional<std::string>& error = {});
  // These two end those of the flows that are pending.
  absl::Status Cancel(absl::Span<const int64_t> flows);
  absl::Status Fail(absl::Span<const int64_t> flows, pb::Failure kind, const std::string& error);
  absl::Status NoteCrash(absl::Span<const int64_t> flows, bool alone);

  // These hide the job in one commit. Its rows stay until they are purged, and then the results
  // that no other flow refers to go too.
  absl::Status RemoveFlow(int64_t flow);
  absl::Status RemoveSweep(int64_t sweep);
  absl::StatusOr<std::vector<int64_t>> SweepsToPurge();
  // Deletes a few rows of a removed sweep, and says whether more are left.
  absl::StatusOr<bool> PurgeSome(int64_t sweep);

  // Database format 1 did not count the flows that a sweep has lost. `planned` gives the number
  // that a request makes.
  absl::Status CountLostFlows(absl::FunctionRef<double(const pb::CreateSweepRequest&)> planned);

  // All pending flows, or those of one sweep that have not succeeded.
  absl::StatusOr<std::vector<FlowRecord>> Unfinished(std::optional<int64_t> sweep);
  absl::StatusOr<pb::Flow> GetFlow(int64_t id);
  absl::StatusOr<std::vector<pb::Flow>> ListFlows(const FlowFilter& filter);
  absl::StatusOr<std::vector<pb::Flow>> FlowsOf(int64_t sweep);
  absl::StatusOr<std::vector<int64_t>> PendingFlows(int64_t sweep);

  absl::StatusOr<SweepRecord> GetSweep(const std::string& name);
  absl::StatusOr<std::vector<SweepRecord>> SweepsStartingWith(const std::string& prefix);
  absl::StatusOr<pb::CreateSweepRequest> GetSweepRequest(int64_t sweep);
  // Newest first.
  absl::StatusOr<std::vector<SweepRecord>> ListSweeps(std::optional<int64_t> after, int limit);
  // The sweeps that are being refined and have no pending flow.
  absl::StatusOr<std::vector<int64_t>> SweepsToRefine();
  absl::StatusOr<pb::Counts> CountFlows();

 private:
  Database& database_;
};

}  // namespace frg
