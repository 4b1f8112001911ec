// The computations that one request takes, one after the other (see Check in flow.proto).
//
// The first is the requested problem. A check follows it: a light one if the flow has stayed far
// from diverging. Up to three more follow while the answer is in doubt, which is if a flow has
// lingered near vstop or the scale has moved much. If these disagree, or if the request is to
// converge anyway, the resolution may rise until three findings in a row agree.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "server/solver/problem.h"

namespace frg {

class Course {
 public:
  struct Step {
    ProblemPtr problem;
    pb::Keep keep;
  };
  // The resolution does not rise beyond the steps that this allows.
  using Allows = std::function<bool(const Step&)>;

  Course() = default;
  Course(Step first, pb::Check check, Allows allows);

  // The steps that the course cannot do without. One whose problem is null does not exist.
  std::vector<Step> Essentials() const;

  bool done() const { return next_.problem == nullptr; }
  const Step& next() const { return next_; }
  // Takes the summary of the next step, and that result's id in the store.
  void Record(const pb::Flow& summary, int64_t result);
  void Restart();

  // The ids so far.
  const std::vector<int64_t>& results() const { return results_; }
  // The flow's own result, once it is done.
  int64_t answer() const { return answer_; }
  const Problem& answered() const { return *answered_; }
  // Sets what the findings add to that result: the parameters, the spread, or an unresolved order.
  void Conclude(pb::Flow& flow) const;

 private:
  Step Rung(int rung) const;
  bool IsInDoubt() const;
  Step NextCheck();
  Step AfterCheck();
  Step AfterClimb();
  // Of the findings that count: all, or the last three where the resolution rose.
  absl::Span<const pb::Finding> Compared() const;
  bool Agree() const;
  // The answer's finding.
  const pb::Finding& Own() const;
  // The largest relative distance of their scales from the answer's.
  double Distance() const;

  Step first_{}, next_{};
  pb::Check check_ = pb::UNCHECKED;
  Allows allows_;
  bool climbing_ = false;
  bool is_calm_ = true;  // all flows so far have stayed far from diverging
  int last_check_ = kLightCheck - 1;
  int rung_ = 0;
  std::vector<pb::Finding> findings_;
  std::vector<int64_t> results_;
  int64_t answer_ = 0;
  ProblemPtr answered_;
  double final_time_ = 0;  // of the answer
};

}  // namespace frg
