// What a default answer says, and how sure it is.
#include "tests/end_to_end/fixture.h"

namespace frg {
namespace {

using Answers = EndToEnd;

// N_k = 48 gives a critical scale of 0.016 here, and 128 and 160 give 0.049.
constexpr const char* kDoubtful = " --tprime -0.16 --u 3.14 --filling 0.776";

TEST_F(Answers, NameWhatStoppedTheFlow) {
  Start();
  EXPECT_THAT(
      Run("submit --tprime -0.15 --filling 0.72 --nk 48").out,
      HasSubstr("spin channel diverges at q = (0.71, 1) pi, so the order is incommensurate"));
  EXPECT_EQ(Flow("submit --tprime 0 --u 2 --v1 1 --filling 1.3").leading(), "cdw");
  const pb::Flow triplet = Flow("submit --tprime -0.09 --u 3.1 --v1 0.95 --filling 1.21 --nk 48");
  EXPECT_EQ(triplet.leading(), "sc_p");
  const CsvRow row = ParseCsv(Run(absl::StrCat("show --csv ", triplet.id())).out).at(0);
  EXPECT_EQ(row.at("channel"), "pairing");
  EXPECT_EQ(row.at("representation"), "E");
  EXPECT_EQ(Number(row, "qy"), 0);
  EXPECT_EQ(Number(row, "lowest_pairing_E"), triplet.lowest().at("pairing"));
  EXPECT_EQ(Number(row, "critical_scale"), triplet.final_scale());
}

TEST_F(Answers, WithoutADivergenceAreEigenvaluesAndNoCriticalScale) {
  Start();
  const std::string point = " --tprime -0.2 --filling 0.1 --nk 16";
  EXPECT_THAT(Run("submit" + point).out, testing::ContainsRegex("pairing_B1 +-?[0-9]"));
  EXPECT_FALSE(Flow("show 1").has_critical_scale());
  EXPECT_EQ(ParseCsv(Run("show 1 --csv").out).at(0).at("critical_scale"), "");
  const std::string table = Run("sweep --name s" + point).out;
  EXPECT_THAT(table, HasSubstr("lowest_pairing_B1"));
  EXPECT_THAT(table, Not(HasSubstr("1e-05")));
}

TEST_F(Answers, OutsideTheMethodAreFailures) {
  Start();
  for (const char* words : {"--u 17.9", "--vstop 3.05", "--u 17.9 --nk 16"}) {
    ExpectError(Run(absl::StrCat("submit --tprime -0.1 ", words)), 1, "third of the bandwidth");
  }
  EXPECT_EQ(Flow("submit --tprime -0.1 --scale-min 5").leading(), "none");
}

TEST_F(Answers, AreCheckedUnlessTheResolutionIsGiven) {
  Start();
  const pb::Flow flow = Flow(absl::StrCat("submit", kDoubtful));
  EXPECT_EQ(flow.leading(), "unresolved");
  EXPECT_GT(flow.spread(), 0.5);
  EXPECT_THAT(Run("show 1").out, testing::ContainsRegex("At nk 48 .* T = 0.016.*\n.*At nk 64"));
  const pb::Flow plain = Flow(absl::StrCat("submit --nk 48", kDoubtful));
  EXPECT_EQ(plain.leading(), "af");
  EXPECT_EQ(plain.final_scale(), flow.final_scale());
  EXPECT_FALSE(plain.has_spread());
  EXPECT_EQ(Array("export 1").shape, "(48, 48, 48)");

  // Here the first check misses the peak as well, and the second finds it.
  const pb::Flow twice = Flow("submit --tprime -0.19238 --filling 0.65848 --u 3.466");
  ASSERT_EQ(twice.findings_size(), 3);
  EXPECT_EQ(twice.findings(1).leading(), "sc_d");
  EXPECT_EQ(twice.findings(2).leading(), "sdw");
  EXPECT_EQ(twice.leading(), "unresolved");

  // Here only the fourth does.
  EXPECT_EQ(
      Flow("submit --tprime -0.03643101885 --filling 0.78831068 --u 3.3282714 --v1 0.08473827")
          .leading(),
      "unresolved");

  const pb::Flow sure = Flow("submit --tprime -0.1");
  EXPECT_EQ(sure.leading(), "af");
  EXPECT_GT(sure.spread(), 0);
  EXPECT_LT(sure.spread(), 0.01);
}

TEST_F(Answers, ConvergeGivesTheSpreadOverNk) {
  Start();
  const auto result = Json<pb::Convergence>("submit --tprime -0.25 --nk 16 --converge");
  ASSERT_EQ(result.flows_size(), 3);
  EXPECT_EQ(result.flows(1).parameters().nk(), 24);
  EXPECT_NEAR(result.final_scale(), 0.0248, 2e-4);
  EXPECT_NEAR(result.spread(), 1 - 0.01753 / 0.0248, 0.01);
  EXPECT_TRUE(result.orders_agree());
  const std::string above = "submit --tprime -0.25 --nk 16 --converge --scale-min 0.1";
  EXPECT_THAT(Run(above).out, HasSubstr("does not diverge"));
  EXPECT_FALSE(Json<pb::Convergence>(above).has_spread());
  ExpectError(Run("submit --tprime 0 --nk 256 --converge"), 2,
              "--converge has too few resolutions");
}

TEST_F(Answers, ConvergeClimbsAtTheUnresolvedPointsOfASweep) {
  Start();
  const std::string words = "sweep --name s --tprime -0.16 --u 3.14 --filling 0.776,0.9";
  EXPECT_THAT(Run(words).out, HasSubstr("Unresolved points: 1"));
  Succeed("plot phase s --script before.gp");
  EXPECT_THAT(Contents(files / "before.gp"), HasSubstr("unresolved"));

  files.Write("table.csv", Run("show s --csv").out);
  EXPECT_EQ(Sweep("sweep --name again --from table.csv").flows(0).leading(), "unresolved");
  Succeed(words + " --converge --detach");
  Succeed("cancel s");
  EXPECT_EQ(Sweep(words).flows(0).leading(), "unresolved");

  const pb::Sweep sweep = Sweep(words + " --converge");
  ASSERT_EQ(sweep.flows_size(), 2);
  EXPECT_EQ(sweep.flows(0).leading(), "af");
  EXPECT_NEAR(sweep.flows(0).critical_scale(), 0.049, 0.005);
  EXPECT_GE(sweep.flows(0).parameters().nk(), 144);
  EXPECT_EQ(sweep.flows(1).parameters().nk(), 48);
  Succeed("plot phase s --script after.gp");
  EXPECT_THAT(Contents(files / "after.gp"), HasSubstr("incommensurate AF"));
  EXPECT_THAT(Contents(files / "after.gp"), Not(HasSubstr("unresolved")));

  const uint32_t computed = Status().computed();
  const auto single = Json<pb::Convergence>(absl::StrCat("submit --converge", kDoubtful));
  EXPECT_EQ(single.final_scale(), sweep.flows(0).final_scale());
  EXPECT_EQ(Status().computed(), computed);
}

TEST_F(Answers, AConvergedSweepCanBeTrainedOn) {
  Start();
  const pb::Sweep sweep =
      Sweep("sweep --name s --tprime -0.16 --u 3.14 --filling 0.776:0.95:4 --converge");
  EXPECT_GT(sweep.flows(0).parameters().nk(), 48);
  EXPECT_EQ(Json<pb::Model>("train s --name m --steps 1 --checks 4").nk(), 48);
  ExpectError(Run("dmd s"), 2, "without converge");
  ExpectError(Run("predict m --filling 0.9 --u 17.9"), 1, "the vertex reaches vstop");
  const Exit two = Run("predict m --filling 0.9 --u 2,17.9");
  ExpectError(two, 1, "point 2: the vertex reaches vstop");
  EXPECT_THAT(two.out, HasSubstr("unresolved"));
}

TEST_F(Answers, OfASurrogateTakeTheirNamesFromTheFlows) {
  Start();
  Succeed("sweep --name s --tprime 0 --u 2 --v1 1 --mu 0.7:0.76:8 --nk 48");
  Succeed("train s --name m --steps 100 --checks 4");
  const auto prediction = Json<pb::Prediction>("predict m --mu 0.7211 --surrogate-only");
  EXPECT_GT(prediction.growth().at("sc_dxy"), prediction.growth().at("cdw"));
  EXPECT_EQ(prediction.leading(), "cdw");

  Succeed("sweep --name border --tprime -0.3:0:7 --nk 16");
  Succeed("train border --name b --steps 100 --checks 4");
  const auto line = Json<pb::Predictions>("predict b --tprime -0.275:-0.025:6 --surrogate-only");
  for (int i = 0; i < line.predictions_size(); ++i) {
    const bool between_two_orders = i == 1;
    EXPECT_EQ(line.predictions(i).confidence() < 0.99, between_two_orders) << i;
  }
}

}  // namespace
}  // namespace frg
