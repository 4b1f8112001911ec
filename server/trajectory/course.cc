#include "server/trajectory/course.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "server/solver/solvers.h"

namespace frg {
namespace {

constexpr size_t kFindingsInARow = 3;
// The plateau from which on each check is made. docs/accuracy.md has the measured effect.
constexpr std::array<double, kMostChecks> kPlateausToCheck = {0, 0.6, 0.75, 0.8};
// A scale that the first check has moved by this share is checked again.
constexpr double kDoubtfulDistance = 0.15;

// A check goes only a part of the way to the converged scale, and the scale is the more sensitive
// the longer the flow's `time` is. The constants make this cover the converged scale in nine cases
// of ten (docs/accuracy.md).
double SpreadFrom(double distance, double time) {
  return std::hypot(2.5 * distance, std::pow(time / 20, 3));
}

// As shares of vstop. Pairing needs far less, since its loop grows without end.
bool IsCalm(const pb::Flow& summary, double vstop) {
  constexpr double kCalmPlateau = 0.35;
  constexpr double kCalmPairing = 0.05;
  const auto pairing = summary.lowest().find("pairing");
  return !summary.diverged() && summary.plateau() < kCalmPlateau &&
         pairing != summary.lowest().end() && -pairing->second < kCalmPairing * vstop;
}

}  // namespace

Course::Course(Step first, pb::Check check, Allows allows)
    : first_(first), next_(std::move(first)), check_(check), allows_(std::move(allows)) {}

void Course::Restart() { *this = Course(first_, check_, allows_); }

std::vector<Course::Step> Course::Essentials() const {
  std::vector<Step> steps = {first_};
  if (check_ == pb::CONVERGING) steps.push_back(Rung(2));
  return steps;
}

Course::Step Course::Rung(int rung) const {
  const ProblemPtr finer = first_.problem->Finer(rung, Purpose::kAnswer);
  return finer ? Step{finer, std::min(first_.keep, finer->DefaultKeep())} : Step();
}

void Course::Record(const pb::Flow& summary, int64_t result) {
  if (results_.empty() || climbing_) {
    answer_ = result;
    answered_ = next_.problem;
    final_time_ = summary.final_time();
  }
  results_.push_back(result);
  if (check_ == pb::UNCHECKED) {
    next_ = {};
    return;
  }
  pb::Finding& finding = findings_.emplace_back();
  *finding.mutable_parameters() = next_.problem->Parameters();
  finding.set_resolution(ResolutionOf(finding.parameters()));
  CopyResult(summary, finding);
  finding.set_plateau(summary.plateau());
  is_calm_ = is_calm_ && IsCalm(summary, finding.parameters().vstop());
  next_ = climbing_ ? AfterClimb() : AfterCheck();
}

bool Course::IsInDoubt() const {
  if (findings_.size() == 1) return true;
  if (last_check_ == kMostChecks || is_calm_ || !Agree()) return false;
  const double plateau = std::ranges::max(findings_, {}, &pb::Finding::plateau).plateau();
  return plateau >= kPlateausToCheck.at(last_check_) ||
         (last_check_ == 1 && Distance() >= kDoubtfulDistance);
}

// Where the first check does not fit, the light one is better than none.
Course::Step Course::NextCheck() {
  std::vector<int> numbers = {last_check_ + 1};
  if (findings_.size() == 1) {
    numbers = is_calm_ ? std::vector{kLightCheck, 1} : std::vector{1, kLightCheck};
  }
  for (int number : numbers) {
    Step step{first_.problem->Finer(number, Purpose::kCheck), pb::SUMMARY};
    if (!step.problem || !allows_(step)) continue;
    // The limits may leave two checks the same.
    if (step.problem->Key() == next_.problem->Key()) break;
    last_check_ = number;
    return step;
  }
  return {};
}

Course::Step Course::AfterCheck() {
  if (Step step = IsInDoubt() ? NextCheck() : Step(); step.problem) return step;
  if (check_ == pb::CHECKED || (check_ == pb::RESOLVING && Agree())) return {};
  // An error bar comes from flows at the full accuracy.
  if (Agree()) findings_.resize(1);
  // The first two checks take the place of rungs.
  rung_ = std::min(static_cast<int>(findings_.size()) - 1, 2);
  climbing_ = true;
  return AfterClimb();
}

Course::Step Course::AfterClimb() {
  if (findings_.size() >= kFindingsInARow && Agree()) return {};
  Step step = Rung(++rung_);
  return step.problem && allows_(step) ? step : Step();
}

absl::Span<const pb::Finding> Course::Compared() const {
  const size_t count = climbing_ ? std::min(findings_.size(), kFindingsInARow) : findings_.size();
  return absl::MakeSpan(findings_).last(count);
}

bool Course::Agree() const {
  const absl::Span<const pb::Finding> findings = Compared();
  const auto [low, high] = std::ranges::minmax_element(findings, {}, &pb::Finding::final_scale);
  return high->final_scale() <= kScaleTolerance * low->final_scale() &&
         std::ranges::all_of(findings, [&](const pb::Finding& finding) {
           return finding.leading() == findings.front().leading() &&
                  frg::Agree(SolverOf(finding.parameters()), finding.observables(),
                             findings.back().observables());
         });
}

const pb::Finding& Course::Own() const {
  return answer_ == results_.front() ? findings_.front() : findings_.back();
}

double Course::Distance() const {
  double distance = 0;
  for (const pb::Finding& finding : Compared()) {
    distance = std::max(distance, std::abs(finding.final_scale() / Own().final_scale() - 1));
  }
  return distance;
}

void Course::Conclude(pb::Flow& flow) const {
  if (findings_.empty()) return;
  *flow.mutable_parameters() = answered_->Parameters();
  *flow.mutable_findings() = {findings_.begin(), findings_.end()};
  if (!Agree()) flow.set_leading(kUnresolved);
  if (findings_.size() == 1) {
    flow.set_note(absl::StrCat(
        flow.note(), flow.has_note() ? " " : "",
        "The answer is not checked: no finer resolution fits the solver's limits and --memory."));
    return;
  }
  for (const auto& [name, own] : Own().observables()) {
    pb::Observable& observable = (*flow.mutable_observables())[name] = own;
    for (const pb::Finding& finding : Compared()) {
      if (!finding.observables().contains(name)) continue;
      const double distance = std::abs(finding.observables().at(name).value() - own.value());
      observable.set_spread(std::max(observable.spread(), distance));
    }
  }
  // Without a divergence the final scale is just scale_min.
  if (!std::ranges::all_of(Compared(), &pb::Finding::diverged)) return;
  flow.set_spread(climbing_ ? Distance() : SpreadFrom(Distance(), final_time_));
}

}  // namespace frg
