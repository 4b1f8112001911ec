// All that a new solver gets from describing itself. The daemon is the one with free_electrons.cc.
#include <array>
#include <numbers>
#include <sstream>

#include "absl/strings/str_split.h"
#include "tests/end_to_end/fixture.h"
#include "tests/support/cluster.h"

namespace frg {
namespace {

using ::testing::Not;

class Toy : public EndToEnd {
 protected:
  Toy() {
    programs = "toy/";
    files.Write("chain.toml", R"(
      lattice = [[1]]
      orbitals = { s = [0] }
      hopping = [{ neighbour = 1, value = -1 }])");
  }

  pb::Flow Free(const std::string& options) const {
    return Json<pb::Flow>("submit " + kOnAChain + options);
  }

  const std::string kOnAChain = "--solver free --system chain.toml ";
};

template <typename Result>
double Density(const Result& result) {
  return result.observables().at("density").value();
}

TEST_F(Toy, IsListedSubmittedCachedAndChecked) {
  Start();
  EXPECT_THAT(Run("solvers").out, HasSubstr("k_points"));
  const pb::Flow flow = Free("--temperature 0.5");
  EXPECT_NEAR(Density(flow), 1, 1e-12);
  EXPECT_EQ(flow.observables().at("density").unit(), "per cell");
  EXPECT_FALSE(flow.has_final_scale() || flow.has_leading());
  ASSERT_EQ(flow.findings_size(), 2);
  EXPECT_EQ(flow.findings(1).resolution(), "k_points 32");
  const pb::Observable& energy = flow.observables().at("energy");
  EXPECT_EQ(energy.spread(),
            std::abs(energy.value() - flow.findings(1).observables().at("energy").value()));
  EXPECT_GT(energy.spread(), 0);

  EXPECT_TRUE(Free("--set temperature=0.5 --keep trajectory").cached());
  EXPECT_TRUE(Free("--temperature 0.5 --k-points 32").findings().empty());
  EXPECT_EQ(Status().computed(), 2);
  EXPECT_THAT(Run("show 1").out, HasSubstr("gives density 1 +- "));
}

TEST_F(Toy, ConvergesWhereTheDefaultIsUnresolved) {
  Start();
  const std::string cold = "--temperature 0.01 --mu 1";
  EXPECT_EQ(Free(cold).leading(), kUnresolved);
  const auto result = Json<pb::Convergence>("submit --converge " + kOnAChain + cold);
  EXPECT_EQ(result.leading(), "");
  // The Fermi points lie at k = 2 pi / 3.
  EXPECT_NEAR(Density(result), 4.0 / 3, 2e-3);
  EXPECT_NEAR(result.observables().at("energy").value(), -2 * std::sqrt(3) / std::numbers::pi,
              2e-3);
  EXPECT_EQ(Status().flows().total(), 2);
}

TEST_F(Toy, BadRequestsAndFailuresNameTheirCause) {
  Start();
  for (const auto& [options, cause] : std::vector<std::pair<std::string, std::string>>{
           {"submit --solver free", "needs a system"},
           {"submit --solver fre --system square", "one of patch, unity, parquet, ordered, free"},
           {"submit --tprime 0 --temperature 1", "no parameter 'temperature' in the patch"},
           {"submit " + kOnAChain + "--mesh 8", "no parameter 'mesh' in the free solver"},
           {"submit " + kOnAChain + "--k-points 2.5", "whole number"},
           {"submit " + kOnAChain + "--temperatur 1", "--temperatur"},
           {"sweep " + kOnAChain + "--k-points 8:16 --sample 4", "cannot be sampled"}}) {
    const Exit exit = Run(options);
    EXPECT_EQ(exit.status, 2) << options;
    EXPECT_THAT(exit.err, HasSubstr(cause));
  }
  EXPECT_EQ(Run("submit " + kOnAChain + "--temperature 1e-4").status, 1);
  EXPECT_EQ(Json<pb::Flow>("show 1").failure(), pb::OUTSIDE_THE_METHOD);
  const std::string id = std::to_string(Free("").id());
  for (const std::string& command : {"dmd " + id, "export -o a.npy " + id}) {
    EXPECT_THAT(Run(command).err, HasSubstr("no vertex")) << command;
  }
}

TEST_F(Toy, IsSweptRefinedExportedAndReadBack) {
  Start();
  const pb::Sweep sweep =
      Sweep("sweep --name mu " + kOnAChain + "--temperature 0.4 --mu -9:-1:3 --refine mu=1");
  std::set<double> levels;
  for (const pb::Flow& flow : sweep.flows()) levels.insert(flow.parameters().mu());
  // Below -5 the density is negligible.
  EXPECT_THAT(levels, ::testing::ElementsAre(-9, -7, -6, -5, -4, -3, -2, -1));

  const std::string table = Run("show mu --csv").out;
  EXPECT_THAT(table, HasSubstr(",state,density,density_spread,energy,energy_spread,"));
  EXPECT_THAT(table, Not(HasSubstr("critical_scale")));
  const pb::Sweep again = Sweep("sweep " + kOnAChain + "--from " + files.Write("own.csv", table));
  EXPECT_EQ(again.counts().cached(), sweep.flows_size());
  EXPECT_EQ(again.flows(0).check(), pb::CHECKED);

  ASSERT_EQ(Run("export mu -o mu.csv").status, 0);
  const std::vector<std::string> lines =
      absl::StrSplit(Contents(files / "mu.csv"), '\n', absl::SkipEmpty());
  EXPECT_EQ(lines.size(), 1 + sweep.flows_size());
  EXPECT_THAT(lines[0], ::testing::EndsWith("density,density_spread,energy,energy_spread"));

  ASSERT_EQ(Run("export mu -o mu.h5").status, 0);
  Lab other;
  other.programs = programs;
  other.Start();
  const auto imported = other.Json<pb::Sweep>("import " + files / "mu.h5");
  EXPECT_EQ(Density(imported.flows(2)), Density(sweep.flows(2)));
}

TEST_F(Toy, IsLearntAndAskedAgainWhereTheModelIsUnsure) {
  Start();
  const auto model = Json<pb::Model>("train --name m --budget 150 " + kOnAChain +
                                     "--mu -1.5:1.5 --temperature 0.5:2");
  EXPECT_GT(model.report().answered_share(), 0.8);
  EXPECT_EQ(model.report().answers().wrong(), 0);
  ASSERT_EQ(Run("export m -o m.h5").status, 0);
  ASSERT_EQ(Run("import m.h5 --name copy").status, 0);

  const std::string box = " --sample 40 --seed 5 --mu -1.5:1.5 --temperature 0.5:2";
  const auto guesses = Json<pb::Predictions>("predict copy --surrogate-only" + box);
  const pb::Sweep truth = Sweep("sweep " + kOnAChain + box);
  int covered = 0;
  for (int i = 0; i < 40; ++i) {
    const pb::Prediction& guess = guesses.predictions(i);
    const double error = std::abs(Density(guess) - Density(truth.flows(i)));
    EXPECT_TRUE(guess.has_reason() || error < 0.01 * Density(guess)) << i;
    covered += static_cast<int>(error <= guess.observables().at("density").spread());
  }
  EXPECT_GE(covered, 39);

  const auto outside = Json<pb::Prediction>("predict m --mu 3 --temperature 1");
  EXPECT_EQ(outside.source(), "solver");
  EXPECT_EQ(Density(outside), Density(Free("--mu 3")));
  EXPECT_THAT(Run("predict m --mu 0 --temperature 1 -o a.h5").err, HasSubstr("only observables"));
  EXPECT_THAT(Run("analyse m").err, HasSubstr("no network"));
}

TEST_F(Toy, IsDrawnAsCurvesAndMaps) {
  Start();
  const auto script = [&](const std::string& words) {
    Succeed("plot phase " + words + " -o p.png --script p.gp");
    return Contents(files / "p.gp");
  };
  const auto first_row = [&](const std::string& words, const std::string& table) {
    const std::string text = script(words);
    std::istringstream numbers(text.substr(text.find('\n', text.find(table))));
    std::array<double, 4> row{};
    for (double& number : row) numbers >> number;
    return row;
  };
  const pb::Flow flow =
      Sweep("sweep --name s " + kOnAChain + "--mu -1:1:5 --temperature 0.3,0.6").flows(0);
  const pb::Observable& energy = flow.observables().at("energy");
  const auto bar = first_row("s --at temperature=0.3 --observable energy", "$interval");
  EXPECT_NEAR(bar[1], energy.value(), 1e-8);
  EXPECT_NEAR(bar[3] - bar[1], energy.spread(), 1e-8);
  EXPECT_GT(energy.spread(), 1e-6);
  EXPECT_NEAR(first_row("s", "$cells")[2], Density(flow), 1e-8);
  EXPECT_THAT(script("s"), ::testing::AllOf(HasSubstr("cblabel \"n per cell\""),
                                            HasSubstr("ylabel \"T\""), Not(HasSubstr("k_points"))));
  EXPECT_THAT(Run("plot phase s --curves temperature").out, HasSubstr("T = 0.6"));

  Succeed("train --name m --budget 40 " + kOnAChain + "--mu -1:1 --temperature 1");
  const auto band = first_row("m --points 5", "$interval");
  EXPECT_NEAR(band[1], Density(Free("--mu " + std::to_string(band[0]))), 0.01);
  EXPECT_LT(band[2], band[3]);

  ExpectError(Run("plot phase s --observable heat"), 2, "the free solver has density, energy");
  ExpectError(Run("plot channels s --at temperature=0.3"), 2, "flows do not have");
  for (const std::string kind : {"flow", "zone", "gap", "vertex"}) {
    ExpectError(Run("plot " + kind + " 1"), 2, "which the free solver's flow 1 does not have");
  }
}

TEST_F(Toy, ItsResultsOpenInADaemonThatLacksIt) {
  Start();
  const pb::Flow flow = Free("--mu 1");
  Stop();
  programs = "";
  Start();
  const auto stored = Json<pb::Flow>("show 1");
  EXPECT_EQ(Density(stored), Density(flow));
  EXPECT_THAT(stored.note(), HasSubstr("does not have"));
}

TEST_F(Toy, RunsOnSlurm) {
  const Cluster cluster(/*max_array_size=*/10);
  if (std::getenv("CI") == nullptr && !cluster.problem().empty()) GTEST_SKIP() << cluster.problem();
  ASSERT_EQ(cluster.problem(), "");
  Start(Words("--executor slurm --poll-seconds 0.2 --local-seconds 0"), {cluster.variable()});
  EXPECT_EQ(Run("sweep --name t " + kOnAChain + "--temperature 1e-4,0.5").status, 1);
  const auto sweep = Json<pb::Sweep>("show t");
  EXPECT_EQ(sweep.flows(0).failure(), pb::OUTSIDE_THE_METHOD);
  EXPECT_NEAR(Density(sweep.flows(1)), 1, 1e-12);
  EXPECT_EQ(sweep.flows(1).findings_size(), 2);
  const auto parquet = Json<pb::Flow>("submit --system square --u 2 --temperature 0.2 --mesh 16");
  EXPECT_NEAR(parquet.observables().at("chi_spin").value(), 0.829, 0.004);
  EXPECT_NE(cluster.Run("squeue --noheader --states=all").out, "");
}

}  // namespace
}  // namespace frg
