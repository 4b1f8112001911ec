// Against a separate solver of the same equations, and against Monte Carlo.
#include "tests/parquet/solve.h"

namespace frg::parquet {
namespace {

TEST(ParquetReference, MatchesASeparateSolver) {
  const std::vector<CsvRow> rows = ReferenceRows("parquet.csv");
  ASSERT_EQ(rows.size(), 10);
  for (const CsvRow& row : rows) {
    SCOPED_TRACE(row.at("system") + " " + row.at("set"));
    const Values values = ValuesOf(row.at("system"), SettingsOf(row));
    for (const char* name : {"chemical_potential", "energy", "interaction_energy"}) {
      EXPECT_NEAR(values.at(name), frg::Number(row, name), 0.002) << name;
    }
    for (const char* name :
         {"chi_spin", "chi_charge", "chi_pair_at_rest", "im_sigma_local", "im_sigma_x"}) {
      EXPECT_NEAR(values.at(name) / frg::Number(row, name), 1, 0.005) << name;
    }
  }
}

TEST(ParquetReference, IsWithinItsOwnErrorOfMonteCarloOnATorus) {
  for (const CsvRow& row : ReferenceRows("qmc.csv")) {
    SCOPED_TRACE(row.at("system") + " " + row.at("set"));
    const Values values = ValuesOf(row.at("system"), SettingsOf(row));
    for (const std::string name : {"interaction_energy", "chi_spin", "im_sigma_local"}) {
      EXPECT_NEAR(values.at(name) / frg::Number(row, name + "_parquet"), 1, 0.005) << name;
      EXPECT_NEAR(values.at(name) / frg::Number(row, name), 1, values.at("method_error")) << name;
    }
  }
}

TEST(ParquetReference, SaysSoWhereItsSelfEnergyIsFarOff) {
  const CsvRow row = ReferenceRows("leblanc.csv").back();
  const Solution solution = OrThrow(SolutionOf("square", SettingsOf(row) + " mesh=8"));
  const Values values = ValuesOf(solution);
  const double error = 1 - values.at("im_sigma_local") / frg::Number(row, "im_sigma_local");
  EXPECT_GT(error, 0.2);
  EXPECT_NEAR(values.at("method_error"), error, 0.1);
  EXPECT_THAT(solution.summary.note(), HasSubstr("strong for the parquet approximation"));
}

// Another solution has a self-energy of -0.29 here, and a long step lands on it.
TEST(ParquetReference, FollowsTheSolutionThatJoinsWeakCoupling) {
  std::vector<double> sigma;
  for (const double u : {3.3, 3.5, 3.7, 3.9}) {
    const std::string settings =
        absl::StrCat("tprime=-0.2 filling=0.6 temperature=0.5 mesh=6 u=", u);
    sigma.push_back(ValuesOf("square", settings).at("im_sigma_local"));
  }
  for (size_t i = 1; i < sigma.size(); ++i) EXPECT_NEAR(sigma[i] - sigma[i - 1], -0.038, 0.005);
}

// Beyond the pole of the spin channel, a susceptibility would be negative.
TEST(ParquetReference, StaysOnThisSideOfThePoleAtALowTemperature) {
  const Solution solution =
      OrThrow(SolutionOf("square", "u=2 filling=1 temperature=0.05 mesh=12 accuracy=0.02"));
  const pb::Array& chi = solution.details.arrays().at("spin_susceptibility");
  for (int star = 0; star < chi.shape(1); ++star) EXPECT_GT(chi.values(2 * star), 0);
  const Values values = ValuesOf(solution);
  EXPECT_GT(values.at("chi_spin"), 5);
  EXPECT_LT(values.at("im_sigma_x"), 2 * values.at("im_sigma_local"));
}

}  // namespace
}  // namespace frg::parquet
