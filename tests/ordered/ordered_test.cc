// The transition temperature and the ordered state: against a separate solver, closed forms, and
// the same physics written in other ways.
#include <numbers>
#include <random>

#include "server/ordered/free_energy.h"
#include "server/ordered/ordered_state.h"
#include "tests/unity/solve.h"

namespace frg::ordered {
namespace {

unity::Parameters Stopping(unity::Parameters parameters, double vstop) {
  parameters.vstop = vstop;
  return parameters;
}

double TransitionOf(const unity::Parameters& parameters) {
  return unity::Solve(parameters).soft.multiplets.at(0).transition_temperature;
}

pb::OrderedState StateOf(const unity::Parameters& parameters, double share_of_transition = 0.1,
                         bool holds_filling = false) {
  const unity::FlowResult flow = unity::Solve(parameters, {.softens_competitors = true});
  const double temperature =
      share_of_transition * flow.soft.multiplets.at(0).transition_temperature;
  return FindOrderedState(*parameters.model(), flow.soft,
                          {parameters.mu, temperature, holds_filling, 0.01});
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
    return unity::Solve(parameters, {.share_entries = false}).soft.multiplets.at(0);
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
  EXPECT_TRUE(flow.soft.multiplets.empty());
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
  const pb::OrderedState closed = StateOf(parameters, 0.1, /*holds_filling=*/true);
  EXPECT_EQ(open.mu(), -2);
  EXPECT_LT(closed.mu(), -2.005);
  EXPECT_LT(closed.condensation_energy(), open.condensation_energy());
}

TEST(OrderedState, DoesNotDependOnTheCell) {
  const pb::OrderedState small = StateOf(Stopping(unity::At("square", {{"u", 3}}, 0, 12, 1), 32));
  const System::Pointer doubled = Parsed(R"(
    lattice = [[1, 1], [1, -1]]
    orbitals = { a = [0, 0], b = [1.5, -0.5] }
    hopping = [{ neighbour = 1, value = -1 }]
    interaction = [{ kind = "hubbard", value = 3 }])");
  const pb::OrderedState large = StateOf(Stopping(unity::At(doubled, {}, 0, 12, 0.71), 32));
  EXPECT_EQ(large.state(), small.state());
  EXPECT_NEAR(large.gap() / small.gap(), 1, 0.02);
  EXPECT_NEAR(large.condensation_energy() / small.condensation_energy(), 2, 0.06);
}

// Haldane's pattern: imaginary hoppings between second neighbours, opposite on the two sublattices.
TEST(OrderedState, HaldanesCurrentsHaveChernNumberOneForEachSpin) {
  const Model model = OrThrow(OrThrow(BuiltInSystem("honeycomb"))->Evaluate({}));
  const std::vector<Bond> bonds = OrThrow(model.lattice.BondsWithin(1.01));
  orders::Amplitudes currents;
  for (const Bond& bond : bonds) {
    const Eigen::Vector3d along = model.lattice.Along(bond);
    if (bond.from != bond.to || along.norm() < 0.5) continue;
    const Complex power = std::pow(Complex(along.x(), along.y()), 3);
    Eigen::MatrixXcd matrix = Eigen::MatrixXcd::Zero(2, 2);
    matrix(bond.from, bond.to) =
        Complex(0, bond.from == 0 ? 1 : -1) * (power.real() + power.imag());
    orders::AddTo(currents, bond.cell, matrix);
  }
  const orders::SoftModes modes{{{.label = "loop_current",
                                  .has_spin = false,
                                  .stiffness = 0.3,
                                  .transition_temperature = 0.3,
                                  .arms = {{.parts = {currents}}}}}};
  const pb::OrderedState state = FindOrderedState(model, modes, {0, 0.02, false, 0.01});
  EXPECT_EQ(state.state(), "single");
  // Haldane 1988: the gap is 6 sqrt(3) t2 at K, and 2 t at M.
  const double second_hopping = state.amplitude() / std::sqrt(12);
  EXPECT_NEAR(state.gap(), std::min(2.0, 6 * std::numbers::sqrt3 * second_hopping), 1e-3);
  EXPECT_EQ(std::abs(state.chern()), 2);
}

TEST(OrderedState, NoPointOfAScanLiesBelowTheMinimumOfARandomDoublet) {
  const Model model = OrThrow(OrThrow(BuiltInSystem("square"))->Evaluate({}));
  std::mt19937 random(3);
  std::normal_distribution<double> normal;
  for (int trial = 0; trial < 4; ++trial) {
    orders::Wave doublet{.is_pair = true, .parts = {{}, {}}};
    for (orders::Amplitudes& mode : doublet.parts) {
      for (const Cell cell : {Cell{}, Cell{{1, 0, 0}}, Cell{{0, 1, 0}}, Cell{{1, 1, 0}}}) {
        mode[cell] = mode[-cell] = Eigen::MatrixXcd::Constant(1, 1, normal(random));
      }
    }
    const orders::SoftModes modes{{{"sc", "", false, 0.25, 0.3, {doublet}}}};
    const double mu = normal(random);
    const MeanField field(model, mu, modes.multiplets);
    ASSERT_EQ(field.count(), 4);
    FreeEnergy energy(field, CutZone(field, field.normal, 2, 0.3, 100'000), 0.05, false);
    double lowest = 0;
    for (int point = 0; point < 300; ++point) {
      const Eigen::VectorXd phi = Eigen::VectorXd::NullaryExpr(4, [&] { return normal(random); });
      lowest = std::min(lowest, energy(0.1 * (1 + point % 10) * phi.normalized()).value);
    }
    const pb::OrderedState found = FindOrderedState(model, modes, {mu, 0.05, false, 0.01});
    EXPECT_LT(lowest, 0) << trial;
    EXPECT_GT(found.condensation_energy(), -0.99 * lowest) << trial;
  }
}

TEST(OrderedState, AWaveThatNeedsAHugeCellIsRefused) {
  const Model model = OrThrow(OrThrow(BuiltInSystem("square"))->Evaluate({}));
  const orders::Wave wave{.q = {0.5, 23 / 50.0, 0},
                          .parts = {{{Cell{}, Eigen::MatrixXcd::Ones(1, 1)}}}};
  const absl::Status status = Guarded([&] {
    FindOrderedState(model, {{{"sdw", "", true, 0.3, 0.1, {wave}}}}, {0, 0.01, false, 0.01});
    return absl::OkStatus();
  });
  EXPECT_THAT(MessageOf(status), HasSubstr("needs a cell of 50"));
}

}  // namespace
}  // namespace frg::ordered
