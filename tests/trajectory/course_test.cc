#include "server/trajectory/course.h"

#include "server/solver/patch/patch_problem.h"
#include "tests/support/helpers.h"

namespace frg {
namespace {

struct Answer {
  std::string order;
  double scale;
  double plateau = 0;
};

// Follows a course from 48 patches, where each nk gives the last answer listed at or below it.
pb::Flow Follow(pb::Check check, const std::map<int, Answer>& answers, int largest = 256) {
  Course course({PatchProblemOf({}), pb::TRAJECTORY}, check, [&](const Course::Step& step) {
    return step.problem->Parameters().nk() <= largest;
  });
  std::map<int64_t, pb::Flow> summaries;
  while (!course.done()) {
    const int nk = course.next().problem->Parameters().nk();
    const Answer& answer = std::prev(answers.upper_bound(nk))->second;
    pb::Flow& summary = summaries[nk];
    summary.set_leading(answer.order);
    summary.set_diverged(answer.order != kNoOrder);
    summary.set_final_scale(answer.scale);
    summary.set_plateau(answer.plateau);
    course.Record(summary, nk);
  }
  pb::Flow flow = summaries.at(course.answer());
  course.Conclude(flow);
  return flow;
}

std::vector<int> Resolutions(const pb::Flow& flow) {
  std::vector<int> all;
  for (const pb::Finding& finding : flow.findings()) all.push_back(finding.parameters().nk());
  return all;
}

TEST(Course, ACheckLeavesTheResultAndAddsTheSpread) {
  const pb::Flow flow = Follow(pb::CHECKED, {{48, {"af", 0.1}}, {64, {"af", 0.11}}});
  EXPECT_THAT(Resolutions(flow), ElementsAre(48, 64));
  EXPECT_EQ(flow.leading(), "af");
  EXPECT_EQ(flow.final_scale(), 0.1);
  EXPECT_NEAR(flow.spread(), 0.25, 1e-12);
  EXPECT_TRUE(Follow(pb::UNCHECKED, {{48, {"af", 0.1}}}).findings().empty());
}

TEST(Course, AScaleThatMovesMuchIsCheckedAgain) {
  const pb::Flow flow = Follow(pb::CHECKED, {{48, {"af", 0.1}}, {64, {"af", 0.149}}});
  EXPECT_THAT(Resolutions(flow), ElementsAre(48, 64, 72));
  EXPECT_EQ(flow.leading(), "af");
}

TEST(Course, SaysSoIfNoCheckFits) {
  const pb::Flow flow = Follow(pb::CHECKED, {{48, {"af", 0.1}}}, /*largest=*/50);
  EXPECT_EQ(flow.leading(), "af");
  EXPECT_THAT(flow.note(), HasSubstr("not checked"));
  EXPECT_FALSE(flow.has_spread());
}

TEST(Course, AnotherOrderOrScaleIsUnresolved) {
  for (const Answer& other : {Answer{"af", 0.151}, {"af", 0.066}, {"sdw", 0.1}, {"none", 1e-5}}) {
    const pb::Flow flow = Follow(pb::CHECKED, {{48, {"af", 0.1}}, {64, other}});
    EXPECT_EQ(flow.leading(), "unresolved");
    EXPECT_EQ(flow.parameters().nk(), 48);
    EXPECT_EQ(flow.has_spread(), other.order != "none");
  }
}

TEST(Course, AFlowThatLingersNearVstopIsCheckedAgain) {
  const pb::Flow flow = Follow(pb::CHECKED, {{48, {"sc_d", 1e-3, 0.8}}, {72, {"af", 0.02}}});
  EXPECT_THAT(Resolutions(flow), ElementsAre(48, 64, 72));
  EXPECT_THAT(Resolutions(Follow(pb::CHECKED, {{48, {"sc_d", 1e-3, 0.7}}})),
              ElementsAre(48, 64, 72));
  EXPECT_THAT(Resolutions(Follow(pb::CHECKED, {{48, {"sc_d", 1e-3, 0.85}}})),
              ElementsAre(48, 64, 72, 96, 128));
  EXPECT_THAT(Resolutions(Follow(pb::RESOLVING, {{48, {"sc_d", 1e-3, 0.8}}, {96, {"af", 0.02}}})),
              ElementsAre(48, 64, 72, 96, 144, 192));
  EXPECT_EQ(flow.leading(), "unresolved");
}

TEST(Course, TheResolutionRisesUntilThreeFindingsAgree) {
  const std::map<int, Answer> calm = {{48, {"af", 0.1}}, {96, {"af", 0.11}}};
  EXPECT_THAT(Resolutions(Follow(pb::RESOLVING, calm)), ElementsAre(48, 64));
  EXPECT_THAT(Resolutions(Follow(pb::CONVERGING, calm)), ElementsAre(48, 72, 96));

  const std::map<int, Answer> late = {
      {48, {"sc_d", 0.016}}, {64, {"af", 0.02}}, {96, {"af", 0.05}}};
  for (const pb::Check check : {pb::RESOLVING, pb::CONVERGING}) {
    const pb::Flow flow = Follow(check, late);
    EXPECT_THAT(Resolutions(flow), ElementsAre(48, 64, 96, 144, 192));
    EXPECT_EQ(flow.parameters().nk(), 192);
    EXPECT_EQ(flow.leading(), "af");
    EXPECT_EQ(flow.spread(), 0);
  }
  const pb::Flow limited = Follow(pb::RESOLVING, late, /*largest=*/150);
  EXPECT_EQ(limited.leading(), "unresolved");
  EXPECT_EQ(limited.parameters().nk(), 144);
  const pb::Flow never =
      Follow(pb::RESOLVING, {{48, {"af", 1}}, {64, {"fm", 1}}, {144, {"af", 1}}, {256, {"fm", 1}}});
  EXPECT_EQ(never.leading(), "unresolved");
  EXPECT_EQ(never.parameters().nk(), 256);
}

}  // namespace
}  // namespace frg
