// The record of every request: flows and sweeps.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "common/messages.h"
#include "frg/v1/sweep.pb.h"
#include "server/store/database.h"

namespace frg {

inline constexpr int64_t kNoSweep = 0;

// A flow's row, as the queue needs it.
struct FlowRecord {
  pb::Flow request;  // parameters, requested and replaces
  pb::Keep keep = pb::TRAJECTORY;
  std::string key;         // not stored: it follows from the parameters and the solver's version
  bool recompute = false;  // even if the result is cached
  int64_t id = 0;
  int64_t sweep = kNoSweep;
  bool pending = true;
  std::optional<int> crashes;  // while running alone; none if it never ran during a crash
};

struct SweepRecord {
  int64_t id;
  bool refining;
  pb::Sweep sweep;  // without its state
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

  // These give each flow its id. One whose result is cached succeeds at once and is not `pending`.
  // If the request's id is known, `flow` gets the earlier flow's id and is not `pending` either.
  absl::Status AddFlow(FlowRecord& flow, const std::string& request_id);
  absl::Status AddSweep(const pb::CreateSweepRequest& request, absl::Span<FlowRecord> flows);
  absl::Status ExtendSweep(int64_t sweep, absl::Span<FlowRecord> flows);

  static absl::Status NameTaken(const std::string& name);

  // Makes a sweep of staged results.
  absl::Status AddImport(const std::string& name, int nk, absl::Span<const int64_t> results);

  // The failed and cancelled flows of a sweep become pending again.
  absl::Status Reopen(int64_t sweep, bool refining);
  absl::Status StopRefining(int64_t sweep);
  // Ends those of the flows that are pending.
  absl::Status End(absl::Span<const int64_t> flows, pb::State state,
                   const std::optional<std::string>& error);
  absl::Status NoteCrash(absl::Span<const int64_t> flows, bool alone);

  // Results that no flow refers to any more go too.
  absl::Status RemoveFlows(absl::Span<const int64_t> flows);
  absl::Status RemoveEmptySweep(int64_t sweep);

  absl::StatusOr<std::vector<FlowRecord>> Pending(std::optional<int64_t> sweep);
  absl::StatusOr<pb::Flow> GetFlow(int64_t id);
  absl::StatusOr<std::vector<pb::Flow>> ListFlows(const FlowFilter& filter);
  absl::StatusOr<std::vector<pb::Flow>> FlowsOf(int64_t sweep);
  absl::StatusOr<std::vector<int64_t>> FlowIds(int64_t sweep, std::optional<pb::State> state);

  absl::StatusOr<SweepRecord> GetSweep(const std::string& name);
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
