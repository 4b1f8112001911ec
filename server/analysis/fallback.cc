#include "server/analysis/fallback.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <deque>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "server/jobs/names.h"

namespace frg {
namespace {

std::string FallbackPrefix() { return absl::StrCat(kOwnPrefix, "predict-"); }

std::string NameFor(const std::vector<pb::Parameters>& points, pb::Keep keep) {
  std::string bytes = absl::StrCat(keep);
  {
    google::protobuf::io::StringOutputStream buffer(&bytes);
    google::protobuf::io::CodedOutputStream out(&buffer);
    out.SetSerializationDeterministic(true);  // or a map's order would differ between calls
    for (const pb::Parameters& point : points) point.SerializeToCodedStream(&out);
  }
  return absl::StrFormat("%s%016x", FallbackPrefix(), std::hash<std::string>()(bytes));
}

// Holds a page at a time.
Fallback::Flows PagesOf(const Sweeps& sweeps, int64_t sweep, const std::string& name) {
  return [&sweeps, sweep, name, last = std::optional<int64_t>(),
          page = std::deque<pb::Flow>()]() mutable {
    if (page.empty()) {
      const std::vector<pb::Flow> flows = OrThrow(sweeps.FlowsAfter(sweep, last, /*limit=*/500));
      // A missing flow would shift all later answers to the wrong points.
      if (flows.empty() || OrThrow(sweeps.Get(name)).counts().removed() > 0) {
        throw StatusError(absl::AbortedError("the solver's flows have been removed; ask again"));
      }
      last = flows.back().id();
      page.assign(flows.begin(), flows.end());
    }
    pb::Flow flow = std::move(page.front());
    page.pop_front();
    return flow;
  };
}

}  // namespace

Fallback::Fallback(Engine& engine) : engine_(engine) {
  const auto sweeps = engine.sweeps().StartingWith(FallbackPrefix());
  for (const pb::Sweep& sweep : sweeps.value_or(std::vector<pb::Sweep>())) {
    if (sweep.counts().pending() > 0) engine.sweeps().Cancel(sweep.name()).IgnoreError();
  }
}

absl::StatusOr<Fallback::Flows> Fallback::Solve(std::vector<pb::Parameters> points, pb::Keep keep,
                                                const KeepGoing& keep_going) {
  if (points.empty()) return Flows();
  if (points.size() == 1) {
    Queue& queue = engine_.queue();
    FRG_ASSIGN_OR_RETURN(FlowRecord record, queue.Prepare(points[0], keep));
    FRG_ASSIGN_OR_RETURN(const pb::Flow submitted, queue.Submit(std::move(record)));
    absl::StatusOr<pb::Flow> flow = queue.Await(submitted.id(), keep_going);
    // It has ended, but not succeeded.
    if (absl::IsAborted(flow.status())) flow = queue.Get(submitted.id());
    if (flow.ok()) return [answer = *flow] { return answer; };
    queue.Cancel({int64_t{submitted.id()}}).IgnoreError();
    return flow.status();
  }
  const std::string name = NameFor(points, keep);
  FRG_ASSIGN_OR_RETURN(const int64_t id, RunSweep({name, std::move(points), keep}, keep_going));
  return PagesOf(engine_.sweeps(), id, name);
}

absl::StatusOr<int64_t> Fallback::RunSweep(const Sweeps::Own& sweep, const KeepGoing& keep_going) {
  Sweeps& sweeps = engine_.sweeps();
  std::unique_lock lock(mutex_);
  const auto entry = awaited_.insert(sweep.name);
  lock.unlock();
  const absl::Cleanup leave = [&] {
    lock.lock();
    awaited_.erase(entry);
    if (!awaited_.contains(sweep.name)) sweeps.Cancel(sweep.name).IgnoreError();
  };
  absl::Status status = sweeps.CreateOwn(sweep, keep_going);
  if (absl::IsAlreadyExists(status)) {  // it has lost flows
    FRG_RETURN_IF_ERROR(sweeps.Remove(sweep.name));
    status = sweeps.CreateOwn(sweep, keep_going);
  }
  FRG_RETURN_IF_ERROR(status);
  return sweeps.AwaitEnd(sweep.name, keep_going);
}

}  // namespace frg
