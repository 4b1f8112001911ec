#include "server/jobs/preparation.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <numeric>

#include "server/system/parameter_values.h"

namespace frg {
namespace {

// A number for each point, which is the same for those with the same bands.
std::vector<size_t> BandGroups(const std::vector<const pb::Parameters*>& points,
                               const SystemFinder& find) {
  const auto bands = [&](const pb::Parameters& point) -> absl::StatusOr<std::string> {
    if (!NamesASystem(point)) return "";
    FRG_ASSIGN_OR_RETURN(const System::Pointer system, find(point));
    FRG_ASSIGN_OR_RETURN(const ParameterValues given,
                         GivenValues(WithoutOwnValues(SolverOf(point), point)));
    FRG_ASSIGN_OR_RETURN(const ParameterValues values, system->Resolve(given));
    return system->id() + system->BandKey(values);
  };
  std::unordered_map<std::string, size_t> numbers;
  std::vector<size_t> groups;
  groups.reserve(points.size());
  for (const pb::Parameters* point : points) {
    PollStop();
    groups.push_back(numbers.try_emplace(bands(*point).value_or(""), numbers.size()).first->second);
  }
  return groups;
}

// While this is held, the count is found again even if it is too large to be kept.
absl::StatusOr<std::shared_ptr<const StateCount>> HoldStates(const pb::Parameters& point,
                                                             const SystemFinder& find) {
  if (!NamesASystem(point) || !point.has_filling()) return nullptr;
  FRG_ASSIGN_OR_RETURN(const System::Pointer system, find(point));
  FRG_ASSIGN_OR_RETURN(const ParameterValues given,
                       GivenValues(WithoutOwnValues(SolverOf(point), point)));
  return system->States(given);
}

}  // namespace

void PreparePoints(const std::string& job, const std::vector<const pb::Parameters*>& points,
                   const SystemFinder& find, Scheduler& scheduler,
                   absl::FunctionRef<void(size_t)> prepare) {
  constexpr size_t kPointsWorthAThread = 8;
  const size_t count = points.size();
  std::atomic<size_t> done = 0;
  const auto shown = scheduler.Show([&] {
    return absl::StrCat(job, " is being prepared (", done.load(), " of ", count, " flows)");
  });
  const std::vector<size_t> groups = BandGroups(points, find);
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return groups[i]; });

  const size_t threads = std::clamp<size_t>(count / kPointsWorthAThread, 1, scheduler.threads());
  const size_t block = 1 + count / (16 * threads);
  std::atomic<size_t> next = 0;
  const auto work = Polling([&](size_t /*thread*/) {
    absl::StatusOr<std::shared_ptr<const StateCount>> held;
    for (size_t first = next.fetch_add(block); first < count; first = next.fetch_add(block)) {
      for (size_t at = first; at < std::min(count, first + block); ++at, ++done) {
        PollStop();
        const size_t i = order[at];
        if (at == first || groups[i] != groups[order[at - 1]]) held = HoldStates(*points[i], find);
        prepare(i);
      }
    }
  });
  // Not TBB's threads, which running flows leave none of.
  std::vector<std::future<void>> helpers;
  for (size_t i = 1; i < threads; ++i) helpers.push_back(std::async(std::launch::async, work, i));
  work(0);
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace frg
