// The solver behind the seam: requests, results and failures.
#include "tests/parquet/solve.h"

namespace frg::parquet {
namespace {

TEST(ParquetProblem, IsSelectedByATemperatureAndResolvesToItself) {
  EXPECT_EQ(OrThrow(ProblemOf("square", "u=2"))->Version().name, "unity");
  const ProblemPtr problem = OrThrow(ProblemOf("square", "u=2 mu=0 temperature=0.2"));
  EXPECT_EQ(problem->Version().name, "parquet");
  EXPECT_EQ(problem->Value("filling"), 1);
  EXPECT_EQ(problem->Value("mesh"), 16);
  EXPECT_EQ(problem->Value("range"), 0);
  const ProblemPtr check = problem->Finer(1, Purpose::kCheck);
  EXPECT_EQ(check->Value("mesh"), 24);
  EXPECT_EQ(check->Value("range"), 1);
  for (const ProblemPtr& each : {problem, check, problem->Finer(3, Purpose::kAnswer)}) {
    EXPECT_EQ(OrThrow(Resolve(each->Parameters()))->Key(), each->Key());
  }
  EXPECT_EQ(OrThrow(ProblemOf("square", "j=0.2 temperature=0.4"))->Value("range"), 1);
}

TEST(ParquetProblem, LeavesTheFlowsOfASystemWithATemperatureOfItsOwn) {
  std::string file(BuiltInSystems().at("square"));
  file.replace(file.find("t = 1"), 5, "t = 1, temperature = 1");
  EXPECT_EQ(SolverOf(OrThrow(ProblemOf(file, ""))->Parameters()).name(), "unity");
}

TEST(ParquetProblem, RefusesByName) {
  const char* chain = R"(
    lattice = [[1]]
    orbitals = { a = [0] }
    hopping = [{ neighbour = 1, value = -1 }]
    interaction = [{ kind = "hubbard", value = 1 }])";
  const std::vector<std::array<const char*, 3>> cases = {
      {"rashba", "temperature=0.2", "spin-orbit coupling"},
      {"square", "temperature=0", "temperature is 0"},
      {"square", "temperature=nan", "temperature is"},
      {"square", "temperature=0.2 filling=2", "filling is 2"},
      {"square", "temperature=0.2 mu=5", "mu is 5"},
      {"square", "temperature=0.2 accuracy=1", "accuracy is 1"},
      {"square", "temperature=0.2 vstop=20", "no parameter 'vstop' in the parquet solver"},
      {"square", "temperature=0.2 bond_mesh=0", "bond_mesh is 0"},
      {"square", "temperature=0.2 mesh=0", "mesh is 0"},
      {chain, "temperature=0.2 mesh=211", "no prime factor above 200"},
      {"square", "temperature=0.2 mesh=4 range=1", "too small for range 1"},
      {"square", "temperature=0.2 range=9", "bonds, but the parquet solver takes at most 100"},
      {"square", "temperature=0.01 mesh=200 range=4", "days of one core"}};
  for (const auto& [system, settings, message] : cases) {
    const absl::Status status = ProblemOf(system, settings).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << settings;
    EXPECT_THAT(MessageOf(status), HasSubstr(message));
  }
}

TEST(ParquetProblem, SaysHowFarDownItCame) {
  const absl::Status status =
      SolutionOf("square", "u=-12 v1=3 filling=1 temperature=0.01 mesh=4 range=0").status();
  EXPECT_TRUE(absl::IsOutOfRange(status));
  EXPECT_THAT(MessageOf(status), HasSubstr("the lowest temperature reached is"));
}

TEST(ParquetProblem, StopsWhenAsked) {
  const ProblemPtr problem = OrThrow(ProblemOf("square", "u=2 filling=1 temperature=0.05 mesh=16"));
  std::stop_source stop;
  const SolveOptions options{stop.get_token(), [&](double, double) { stop.request_stop(); }};
  EXPECT_TRUE(absl::IsCancelled(problem->Solve(*problem->MakeTables(), options).status()));
}

TEST(ParquetProblem, GivesTheFreeSusceptibilityWithoutInteraction) {
  const Solution solution = OrThrow(SolutionOf("square", "u=0 filling=1 temperature=0.3 mesh=8"));
  double nested = 0;
  for (int k = 0; k < 64; ++k) {
    const Cell point = Mesh::Even(2, 8).Point(k);
    const double energy =
        2 * (PhaseFactor(point[0] / 8.0) + PhaseFactor(point[1] / 8.0)).real() + 1e-9;
    nested += std::tanh(energy / 0.6) / (4 * energy) / 64;
  }
  EXPECT_NEAR(ValuesOf(solution).at("chi_spin") / nested, 1, 1e-3);
  const auto& arrays = solution.details.arrays();
  const auto corner = static_cast<int>(arrays.at("point_index").values(4 * 8 + 4));
  for (const std::string kind : {"", "_rpa", "_bare"}) {
    EXPECT_NEAR(arrays.at("spin_susceptibility" + kind).values(2 * corner) / nested, 1, 1e-3);
  }
}

TEST(ParquetProblem, KeepsMuInTheMiddleOfAGap) {
  constexpr const char* kInsulator = R"toml(
    lattice = [[1]]
    orbitals = { a = [0], b = [0.5] }
    hopping = [
      { neighbour = 1, value = -1 },
      { between = ["a", "a"], value = 2 },
      { between = ["a", "a"], cell = [1], value = 0.3 },
    ]
    interaction = [{ kind = "hubbard", orbitals = ["b"], value = 0.01 }])toml";
  const Solution solution = OrThrow(SolutionOf(kInsulator, "filling=2 temperature=0.01 mesh=8"));
  EXPECT_NEAR(ValuesOf(solution).at("chemical_potential"), 0.7, 0.01);
  EXPECT_THAT(solution.summary.note(), HasSubstr("in a gap"));
}

TEST(ParquetProblem, NamesThePairingModes) {
  const Solution repulsive =
      OrThrow(SolutionOf("square", "u=2 filling=0.9 temperature=0.2 mesh=8"));
  EXPECT_EQ(repulsive.details.contenders(0).order(), "sc_d");
  EXPECT_EQ(repulsive.details.contenders(0).mode().representation(), "B1");

  // Near its transition, the eigenvalue says how much the pair susceptibility is enhanced.
  const Solution attractive =
      OrThrow(SolutionOf("square", "u=-2 filling=0.7 temperature=0.08 mesh=8"));
  EXPECT_EQ(attractive.details.contenders(0).order(), "sc_s");
  const Values values = ValuesOf(attractive);
  EXPECT_NEAR((1 - values.at("pairing_eigenvalue")) * 2 * values.at("chi_pair_at_rest"), 1, 0.2);
}

TEST(ParquetProblem, SubtractsTheMeanFieldThatTheHoppingsHold) {
  const std::string file(BuiltInSystems().at("emery"));
  const std::string settings = "filling=5 temperature=0.5 mesh=2 up=0 u=";
  const auto copper = [&](const std::string& text, const std::string& u) {
    return OrThrow(SolutionOf(text, settings + u))
        .details.arrays()
        .at("orbital_fillings")
        .values(0);
  };
  const double free = copper(file, "0");
  const double shift = copper(file, "0.1") - free;
  EXPECT_LT(shift, -0.005);
  EXPECT_NEAR(copper("mean_field = 'included'\n" + file, "0.1"), free, -0.05 * shift);
}

}  // namespace
}  // namespace frg::parquet
