#include "server/outcomes/scores.h"

#include <algorithm>
#include <cmath>

#include "common/numbers.h"

namespace frg {
namespace {

bool HasRightObservables(const Forecast& forecast, const Outcome& flow) {
  return std::ranges::all_of(forecast.observables, [&](const auto& entry) {
    const auto truth = flow.observables.find(entry.first->name());
    if (truth == flow.observables.end()) return false;
    const double value = truth->second.value();
    return std::abs(entry.second.value - value) <= Leeway(*entry.first, value);
  });
}

}  // namespace

pb::Model::Spread SpreadOf(const std::vector<double>& values) {
  pb::Model::Spread spread;
  spread.set_median(Quantile(values, 0.5));
  spread.set_p90(Quantile(values, 0.9));
  spread.set_worst(Quantile(values, 1));
  return spread;
}

double AnsweredShare(const Outcomes& outcomes, const std::vector<Point>& points) {
  const auto answered = std::ranges::count_if(outcomes.At(points), [](const Forecast& forecast) {
    return Demands().Doubt(forecast).empty();
  });
  return static_cast<double>(answered) / static_cast<double>(points.size());
}

pb::Model::Answers ScoreAnswers(const Outcomes& outcomes, const std::vector<Outcome>& flows) {
  const Demands demands;
  pb::Model::Answers answers;
  answers.set_flows(static_cast<int>(flows.size()));
  int intervals = 0;
  int covered = 0;
  for (const Outcome& flow : flows) {
    const Forecast forecast = outcomes.At(flow.point, /*unseen=*/true);
    const bool right_order = forecast.leading == flow.leading;
    const double error = flow.diverged ? std::abs(forecast.stop - flow.stop) : 0;
    if (right_order && flow.diverged) {
      ++intervals;
      if (error <= forecast.reach) ++covered;
    }
    if (!demands.Doubt(forecast).empty()) continue;
    answers.set_answered(answers.answered() + 1);
    if (!right_order || error > std::log1p(demands.scale_tolerance) ||
        !HasRightObservables(forecast, flow)) {
      answers.set_wrong(answers.wrong() + 1);
    }
  }
  if (intervals > 0) answers.set_interval_covers(1.0 * covered / intervals);
  return answers;
}

pb::Model::Refinement ScoreRefinement(const Outcomes& outcomes,
                                      const std::vector<Outcomes::Pair>& pairs) {
  std::vector<double> gaps;
  std::vector<double> errors;
  for (const auto& [coarse, fine] : pairs) {
    if (!fine.diverged || coarse.leading == kUnresolved) continue;
    gaps.push_back(std::abs(coarse.stop - fine.stop));
    errors.push_back(std::abs(outcomes.At(fine.point, /*unseen=*/true).stop - fine.stop));
  }
  pb::Model::Refinement refinement;
  refinement.set_flows(static_cast<int>(gaps.size()));
  if (gaps.empty()) return refinement;
  *refinement.mutable_gap() = SpreadOf(gaps);
  *refinement.mutable_error() = SpreadOf(errors);
  return refinement;
}

}  // namespace frg
