// The transition temperature and the ordered state of flows: against a separate solver, closed
// forms, and the same physics written in other ways.
#include "absl/strings/str_replace.h"
#include "server/ordered/ordered_state.h"
#include "tests/unity/solve.h"

namespace frg::ordered {
namespace {

unity::Parameters Stopping(unity::Parameters parameters, double vstop) {
  parameters.vstop = vstop;
  return parameters;
}

double TransitionOf(const unity::Parameters& parameters) {
  return unity::Solve(parameters).soft.at(0).transition_temperature;
}

pb::OrderedState StateOf(const unity::Parameters& parameters, double share_of_transition = 0.1,
                         std::optional<double> filling = {}) {
  const unity::FlowResult flow = unity::Solve(parameters, {.softens_competitors = true});
  const double temperature = share_of_transition * flow.soft.at(0).transition_temperature;
  return FindOrderedState(*parameters.model(), flow.soft,
                          {parameters.mu, temperature, filling, 0.01})
      .state;
}

class OrderedReference : public testing::TestWithParam<const char*> {};

// Some of a flow's rows are saddle points, but its first is a minimum.
TEST_P(OrderedReference, MatchesEachState) {
  std::vector<CsvRow> rows = ReferenceRows("ordered.csv");
  std::erase_if(rows, [](const CsvRow& row) { return row.at("set") != GetParam(); });
  const CsvRow& first = rows.at(0);
  ParameterValues values;
  for (const auto& setting : absl::StrSplit(first.at("set"), ' ')) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(setting, '=');
    values[parts.first] = std::stod(parts.second);
  }
  const pb::OrderedState winner = StateOf(Stopping(
      unity::At(first.at("system"), values, Number(first, "mu"), 12, Number(first, "range")),
      Number(first, "vstop")));
  EXPECT_NEAR(winner.transition_temperature() / Number(first, "transition_temperature"), 1, 0.015);
  // The reference has not tried spins at 120 degrees in a plane, which gain 1.5% more.
  EXPECT_EQ(winner.state(), first.at("system") == "honeycomb" ? "coplanar" : first.at("state"));
  std::map<std::string, pb::OrderedState> states = {{winner.state(), winner}};
  for (const pb::OrderedState& other : winner.others()) states[other.state()] = other;
  EXPECT_TRUE(states.contains(first.at("state")));
  for (const CsvRow& row : rows) {
    if (!states.contains(row.at("state"))) continue;
    const pb::OrderedState& state = states.at(row.at("state"));
    EXPECT_NEAR(state.amplitude() / Number(row, "amplitude"), 1, 0.02);
    EXPECT_NEAR(state.condensation_energy() / Number(row, "condensation_energy"), 1, 0.04);
    EXPECT_NEAR(state.gap(), Number(row, "gap"), 0.02 * Number(row, "gap"));
    EXPECT_EQ(state.has_chern() ? std::to_string(std::abs(state.chern())) : "", row.at("chern"));
  }
}

INSTANTIATE_TEST_SUITE_P(Flow, OrderedReference,
                         testing::Values("u=-2", "tprime=-0.25", "u=2", "u=2 j=1.2", "u=3.6"));

TEST(Transition, HardlyDependsOnVstop) {
  for (const double vstop : {16, 32, 128}) {
    EXPECT_NEAR(TransitionOf(Stopping(unity::At("square", {{"u", 3}}, 0, 12, 1), vstop)), 0.191,
                0.002);
    EXPECT_NEAR(TransitionOf(Stopping(unity::At("square", {{"u", -2}}, -1, 12, 1), vstop)), 0.0395,
                0.0004);
  }
}

// Without shared entries the flow is a plain ladder, and undoing it gives the bare interaction.
TEST(Transition, OfAPlainLadderIsThatOfMeanFieldTheoryWithEachRegulator) {
  unity::Parameters parameters = unity::At("square", {{"u", -2}}, -1, 12, 0);
  const auto soft = [&](Regulator regulator) {
    parameters.regulator = regulator;
    return unity::Solve(parameters, {.share_entries = false}).soft.at(0);
  };
  const double transition = soft(Regulator::kTemperature).transition_temperature;
  for (const Regulator each : {Regulator::kTemperature, Regulator::kSharp, Regulator::kOmega}) {
    EXPECT_NEAR(soft(each).stiffness, 0.5, 1e-3);
    EXPECT_NEAR(soft(each).transition_temperature / transition, 1, 0.01);
  }
}

TEST(Transition, IsAbsentWhereTheFlowHasOnlyPassedAPeak) {
  const unity::FlowResult flow =
      unity::Solve(Stopping(unity::At("square", {{"u", 2}}, -0.5, 12, 1), 3));
  ASSERT_TRUE(flow.diverged);
  EXPECT_TRUE(flow.soft.empty());
}

TEST(OrderedState, WeakSWavePairingHasTheRatioOfBcs) {
  const pb::OrderedState state = StateOf(unity::At("square", {{"u", -1.3}}, -1.5, 12, 0));
  ASSERT_LT(state.transition_temperature(), 0.01);
  EXPECT_NEAR(state.gap() / 2 / state.transition_temperature(), 1.764, 0.02);
}

// The flow's loops and the sum over k share no code, so this compares all conventions of the two.
TEST(OrderedState, SetsInAtTheTransitionTemperature) {
  for (const unity::Parameters& parameters :
       {unity::At("rashba", {{"u", -3}}, -1, 12, 1), unity::At("rashba", {{"u", 4}}, 0, 6, 1),
        unity::At("honeycomb", {{"u", 0}, {"v1", 1.2}}, 0, 12, 0.6)}) {
    const pb::OrderedState below = StateOf(parameters, 0.97);
    EXPECT_GT(below.amplitude(), 0) << below.order();
    EXPECT_EQ(StateOf(parameters, 1.03).state(), kNormalState) << below.order();
  }
}

TEST(OrderedState, AFixedFillingMovesMuAndGainsLess) {
  const unity::Parameters parameters = unity::At("square", {{"u", -4}}, -2, 12, 1);
  const pb::OrderedState open = StateOf(parameters);
  const pb::OrderedState closed =
      StateOf(parameters, 0.1, OrThrow(parameters.system->States(parameters.values))->Filling(-2));
  EXPECT_EQ(open.mu(), -2);
  EXPECT_LT(closed.mu(), -2.005);
  EXPECT_LT(closed.condensation_energy(), open.condensation_energy());
}

TEST(OrderedState, AnInsulatorKeepsItsGapAtAFixedFillingAndAnyTemperature) {
  const unity::Parameters parameters =
      unity::At("square", {{"u", 5}, {"tprime", -0.15}}, -0.42, 12, 1);
  const pb::OrderedState open = StateOf(parameters);
  ASSERT_GT(open.gap(), 0);
  for (const double share : {0.1, 1e-4})
    EXPECT_NEAR(StateOf(parameters, share, /*filling=*/1).gap() / open.gap(), 1, 0.01);
}

TEST(OrderedState, EachLegOfALadderHasItsOwnMoment) {
  const System::Pointer ladder = Parsed(R"(
    lattice = [[1]]
    orbitals = { a = [0], b = [0] }
    hopping = [{ between = ["a", "a"], cell = [1], value = -1 }, { between = ["b", "b"], cell = [1], value = -1 },
               { between = ["a", "b"], cell = [0], value = -1 }]
    interaction = [{ kind = "hubbard", value = 3 }])");
  EXPECT_THAT(StateOf(unity::At(ladder, {}, 0, 24, 1)).moment(),
              testing::AllOf(testing::Gt(0.1), testing::Lt(1)));
}

TEST(OrderedState, HardlyDependsOnVstop) {
  const unity::Parameters parameters = unity::At("square", {{"u", 3}}, 0, 12, 1);
  EXPECT_NEAR(StateOf(Stopping(parameters, 16)).gap() / StateOf(Stopping(parameters, 128)).gap(), 1,
              0.01);
}

// The larger cell holds `cells` of the smaller.
void ExpectTheSameState(const pb::OrderedState& small, const pb::OrderedState& large, int cells) {
  EXPECT_EQ(large.description(),
            absl::StrReplaceAll(small.description(), {{absl::StrCat("number ", small.chern()),
                                                       absl::StrCat("number ", large.chern())}}));
  EXPECT_EQ(large.state(), small.state());
  EXPECT_EQ(std::abs(large.chern()), std::abs(small.chern()));
  EXPECT_NEAR(large.gap(), small.gap(), 0.02 * small.gap());
  EXPECT_NEAR(large.moment(), small.moment(), 0.02 * small.moment());
  EXPECT_NEAR(large.condensation_energy() / small.condensation_energy() / cells, 1, 0.03);
}

TEST(OrderedState, OfAMagnetDoesNotDependOnTheCell) {
  const pb::OrderedState small = StateOf(Stopping(unity::At("square", {{"u", 3}}, 0, 12, 1), 32));
  EXPECT_THAT(small.broken(),
              testing::ElementsAre("spin_rotation", "translation", "time_reversal"));
  const System::Pointer doubled = Parsed(R"(
    lattice = [[1, 1], [1, -1]]
    orbitals = { a = [0, 0], b = [1.5, -0.5] }
    hopping = [{ neighbour = 1, value = -1 }]
    interaction = [{ kind = "hubbard", value = 3 }])");
  ExpectTheSameState(small, StateOf(Stopping(unity::At(doubled, {}, 0, 12, 0.71), 32)), 2);
}

TEST(OrderedState, OfChiralPairsDoesNotDependOnTheCell) {
  const pb::OrderedState small =
      StateOf(Stopping(unity::At("triangular", {{"u", 2}, {"j", 1.2}}, 1.5, 12, 1), 36));
  EXPECT_THAT(small.description(), HasSubstr("lowers the point group C6v to C6"));
  const System::Pointer rectangular = Parsed(R"toml(
    lattice = [[1, 0], [0, "sqrt(3)"]]
    orbitals = { a = [0, 0], b = [0.5, 0.5] }
    hopping = [{ neighbour = 1, value = -1 }]
    interaction = [{ kind = "hubbard", value = 2 }, { kind = "exchange", neighbour = 1, value = 1.2 }])toml");
  ExpectTheSameState(small, StateOf(Stopping(unity::At(rectangular, {}, 1.5, 12, 1), 36)), 2);
}

// A phase from cell to cell moves the pairs to q = (1/3, 1/6) or its negative.
TEST(OrderedState, DoesNotDependOnTheGauge) {
  const auto state = [](double turns, double u, double mu) {
    const System::Pointer system = Parsed(R"toml(
      parameters = { a = 0, u = 0 }
      lattice = [[1, 0], [0, 1]]
      orbitals = { s = [0, 0] }
      hopping = [
        { between = ["s", "s"], cell = [1, 0], value = "-cos(4 * pi * a)", imaginary = "-sin(4 * pi * a)" },
        { between = ["s", "s"], cell = [0, 1], value = "-cos(2 * pi * a)", imaginary = "-sin(2 * pi * a)" }]
      interaction = [{ kind = "hubbard", value = "u" }])toml");
    return StateOf(Stopping(unity::At(system, {{"a", turns}, {"u", u}}, mu, 12, 1), 32));
  };
  ExpectTheSameState(state(0, -3, -1), state(1.0 / 12, -3, -1), 1);
  ExpectTheSameState(state(0, 3, 0), state(1.0 / 12, 3, 0), 1);
}

TEST(OrderedState, OfKagomesBondOrderHasThreeWavesAndAJump) {
  const pb::OrderedState state = StateOf(unity::At("kagome", {{"u", 4}, {"v1", 1}}, 0, 12, 1));
  EXPECT_EQ(state.state(), "multi_q");
  EXPECT_EQ(state.wave_vectors_size(), 3);
  EXPECT_EQ(state.cells(), 4);
  EXPECT_THAT(state.broken(), testing::ElementsAre("translation"));
  EXPECT_THAT(state.notes(), testing::Contains(HasSubstr("of first order")));
}

}  // namespace
}  // namespace frg::ordered
