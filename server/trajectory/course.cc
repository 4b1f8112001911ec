#include "server/trajectory/course.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace frg {
namespace {

constexpr size_t kFindingsInARow = 3;
// The plateau from which on each check is made. docs/accuracy.md has the measured effect.
constexpr std::array<double, kMostChecks> kPlateausToCheck = {0, 0.6, 0.75};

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
  const ProblemPtr finer = first_.problem->Finer(rung);
  return finer ? Step{finer, std::min(first_.keep, finer->DefaultKeep())} : Step();
}

void Course::Record(const pb::Flow& summary, int64_t result) {
  if (results_.empty() || climbing_) {
    answer_ = result;
    answered_ = next_.problem;
  }
  results_.push_back(result);
  if (check_ == pb::UNCHECKED) {
    next_ = {};
    return;
  }
  pb::Finding& finding = findings_.emplace_back();
  *finding.mutable_parameters() = next_.problem->Parameters();
  finding.set_diverged(summary.diverged());
  finding.set_final_scale(summary.final_scale());
  finding.set_leading(summary.leading());
  if (summary.has_instability()) *finding.mutable_instability() = summary.instability();
  finding.set_plateau(summary.plateau());
  next_ = climbing_ ? AfterClimb() : AfterCheck();
}

Course::Step Course::AfterCheck() {
  const int checks = static_cast<int>(findings_.size()) - 1;
  const double plateau = std::ranges::max(findings_, {}, &pb::Finding::plateau).plateau();
  if (checks < kMostChecks && plateau >= kPlateausToCheck.at(checks) && Agree()) {
    Step step{first_.problem->Check(checks + 1), pb::SUMMARY};
    if (step.problem && allows_(step)) return step;
  }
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
           return finding.leading() == findings.front().leading();
         });
}

void Course::Conclude(pb::Flow& flow) const {
  if (findings_.empty()) return;
  *flow.mutable_parameters() = answered_->Parameters();
  *flow.mutable_findings() = {findings_.begin(), findings_.end()};
  if (!Agree()) flow.set_leading(kUnresolved);
  // Without a divergence the final scale is just scale_min.
  if (!std::ranges::all_of(Compared(), &pb::Finding::diverged)) return;
  const pb::Finding& own = answer_ == results_.front() ? findings_.front() : findings_.back();
  for (const pb::Finding& finding : Compared()) {
    const double distance = std::abs(finding.final_scale() / own.final_scale() - 1);
    flow.set_spread(std::max(flow.spread(), distance));
  }
}

}  // namespace frg
