// Mean-field states of modes that are written by hand, so that the answers are known.
#include <hwy/targets.h>
#include <tbb/task_arena.h>

#include <numbers>
#include <random>

#include "absl/cleanup/cleanup.h"
#include "server/ordered/ordered_state.h"
#include "server/ordered/trials.h"
#include "server/system/bands.h"
#include "server/system/fermi_bands.h"
#include "tests/support/helpers.h"
#include "tests/system/systems.h"

namespace frg::ordered {
namespace {

using orders::SoftModes;
using orders::SoftMultiplet;
using orders::Wave;

constexpr Cell kX{{1, 0, 0}};
constexpr Cell kY{{0, 1, 0}};

Model BuiltIn(const std::string& name, const ParameterValues& values = {}) {
  return OrThrow(OrThrow(BuiltInSystem(name))->Evaluate(values));
}

// Of one orbital, and with the `parity` under a reversal of each bond.
orders::Amplitudes Shape(const std::map<Cell, Complex>& by_cell, double parity = 1) {
  orders::Amplitudes shape;
  for (const auto& [cell, value] : by_cell) {
    shape[-cell] = Eigen::MatrixXcd::Constant(1, 1, parity * value);
    shape[cell] = Eigen::MatrixXcd::Constant(1, 1, value);
  }
  return shape;
}

const orders::Amplitudes kOnSite = Shape({{{}, 1}});
const orders::Amplitudes kDWave = Shape({{kX, 1}, {kY, -1}});

// With the stiffness at which it orders at that temperature.
SoftMultiplet OrderingAt(double transition, const Model& model, double mu, const std::string& label,
                         bool has_spin, std::vector<Wave> arms) {
  SoftMultiplet multiplet{label, label, has_spin, 0, transition, std::move(arms)};
  const Trial trial = TrialsFor(model, {multiplet}).all.back();
  const MeanField field(model, mu, trial.twist, {trial.fields[0].waves});
  const Eigen::VectorXd faint = Eigen::VectorXd::Constant(1, 0.03 * transition);
  const ZoneRule rule =
      RuleFor(field, ReducedZone(field), faint, transition, transition, 1e-5).value();
  multiplet.stiffness =
      -FreeEnergy(field, Eigen::VectorXd::Zero(1), rule, {mu, transition})(faint).gradient[0] / 2 /
      faint[0];
  return multiplet;
}

pb::OrderedState GroundStateOf(const Model& model, double mu, const SoftModes& modes) {
  return FindOrderedState(model, modes, {mu, modes[0].transition_temperature / 10, {}, 0.01}).state;
}

std::map<std::string, pb::OrderedState> ByName(const pb::OrderedState& winner) {
  std::map<std::string, pb::OrderedState> states = {{winner.state(), winner}};
  for (const pb::OrderedState& other : winner.others()) states.emplace(other.state(), other);
  return states;
}

// Flat bands and spin make most of them degenerate.
TEST(Lanes, GiveTheLevelsAndOrthonormalStates) {
  const Model model = BuiltIn("kagome");
  const Operator along_z = {
      WithSpin({.parts = {{{Cell{}, Eigen::MatrixXcd::Identity(3, 3)}}}}, Pauli(3))};
  const MeanField field(model, 0, {}, {along_z});
  std::vector<Eigen::Vector3d> points = GenericWaveVectors(2, 10);
  points.emplace_back(0, 0, 0);
  for (int i = 0; const auto& [levels, states] : field.At({}).Spectra(points)) {
    const Eigen::MatrixXcd hamiltonian =
        WithSpin({.parts = {{{Cell{}, model.Hamiltonian(points[i])}}}}, Pauli(0)).parts[0].at({});
    EXPECT_LT((hamiltonian.lazyProduct(states) - states * levels.asDiagonal()).norm(), 1e-10);
    EXPECT_TRUE(states.adjoint().lazyProduct(states).isIdentity(1e-12));
    EXPECT_NEAR(levels[2], Energies(model, points[i++])[1], 1e-10);
  }
}

TEST(Lanes, AgreeOnEveryInstructionSetAndWithAnyThreads) {
  const absl::Cleanup restore = [] {
    hwy::SetSupportedTargetsForTest(0);
    hwy::GetChosenTarget().Update(hwy::SupportedTargets());
  };
  const auto gap = [] {
    const SoftMultiplet neel{"af", "", true, 0.25, 0.5, {{false, {0.5, 0.5, 0}, {kOnSite}}}};
    return GroundStateOf(BuiltIn("square", {{"tprime", -0.1}}), -0.2, {neel}).gap();
  };
  const double usual = gap();
  ASSERT_GT(usual, 0);
  EXPECT_EQ(tbb::task_arena(1).execute(gap), usual);
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    hwy::GetChosenTarget().Update(target);
    EXPECT_NEAR(gap() / usual, 1, 1e-4) << hwy::TargetName(target);
  }
}

TEST(MeanField, SWavePairsHaveTheRatiosOfBcsAtATenThousandthOfTheBandwidth) {
  constexpr double kTransition = 8e-4;
  const Model model = BuiltIn("square");
  const pb::OrderedState state = GroundStateOf(
      model, -1.5,
      {OrderingAt(kTransition, model, -1.5, "sc_s", false, {{true, {0, 0, 0}, {kOnSite}}})});
  EXPECT_NEAR(state.gap() / 2 / kTransition, 1.764, 0.003);
  // Muehlschlegel's table.
  for (const auto& [number, ratio] : {std::pair{2, 0.9569}, {4, 0.7110}, {5, 0.5263}}) {
    EXPECT_NEAR(state.amplitudes(number).amplitude() / state.amplitude(), ratio, 0.01);
  }
  EXPECT_EQ(state.amplitudes().rbegin()->amplitude(), 0);
  EXPECT_TRUE(state.notes().empty());
}

// The Fermi surface is nearly a circle. It meets the axis at cos k = 0.9, where the gap is phi
// / 10.
TEST(MeanField, DWavePairsHaveTheirRatioAndFourNodes) {
  constexpr double kTransition = 8e-4;
  const Model model = BuiltIn("square");
  const pb::OrderedState state = GroundStateOf(
      model, -3.8,
      {OrderingAt(kTransition, model, -3.8, "sc_d", false, {{true, {0, 0, 0}, {kDWave}}})});
  EXPECT_NEAR(state.amplitude() / 10 / kTransition, 2.14, 0.03);
  ASSERT_EQ(state.nodes_size(), 4);
  for (const pb::OrderedState::Vector& node : state.nodes()) {
    for (const double k : node.components())
      EXPECT_NEAR(std::cos(2 * std::numbers::pi * k), 0.95, 1e-3);
  }
}

// In mean-field theory the two are degenerate.
TEST(MeanField, ATripletDoubletIsChiralOrHelical) {
  const Model model = BuiltIn("square");
  const Wave doublet{true, {0, 0, 0}, {Shape({{kX, 1}}, -1), Shape({{kY, 1}}, -1)}};
  const pb::OrderedState state =
      GroundStateOf(model, -2, {OrderingAt(0.05, model, -2, "sc_p", true, {doublet})});
  const auto states = ByName(state);
  EXPECT_EQ(std::abs(states.at("chiral").chern()), 2);
  EXPECT_FALSE(states.at("chiral").has_z2());
  EXPECT_EQ(states.at("helical").z2(), 1);
  EXPECT_THAT(state.notes(), testing::Contains(HasSubstr("closer than the numerical error")));
}

TEST(MeanField, ACloseCompetitorGivesDPlusIs) {
  const Model model = BuiltIn("square");
  const auto state_with = [&](double transition_of_s) {
    return GroundStateOf(
        model, -1,
        {OrderingAt(0.05, model, -1, "sc_d", false, {{true, {0, 0, 0}, {kDWave}}}),
         OrderingAt(transition_of_s, model, -1, "sc_s", false, {{true, {0, 0, 0}, {kOnSite}}})});
  };
  const pb::OrderedState mixed = state_with(0.04);
  EXPECT_EQ(mixed.order(), "sc_d+sc_s");
  EXPECT_EQ(mixed.spectrum(), "gapped");
  EXPECT_THAT(mixed.broken(),
              testing::ElementsAre("charge", "rotation", "mirror", "time_reversal"));
  EXPECT_EQ(state_with(0.01).order(), "sc_d");
}

// A spiral, or pairs of one momentum, in their cell and under their twist.
TEST(MeanField, ATwistGivesTheFreeEnergyOfTheCell) {
  const Model model = BuiltIn("square", {{"tprime", -0.2}});
  const Eigen::Vector3d q(0.5, 0.25, 0);
  const Wave site = Wave{.parts = {Shape({{{}, 1}, {kY, 0.3}})}}.At(q, model.lattice);
  const Wave spiral = WithSpin(site, Pauli(1) + Complex(0, 1) * Pauli(2));
  Wave pairs = WithSpin(site, Pauli(2));
  pairs.is_pair = true;
  for (const auto& [waves, twist] :
       {std::pair{Operator{spiral, spiral.Adjoint()}, Twist{{q / 2, -q / 2}}},
        {Operator{pairs}, Twist{{q / 2, q / 2}}}}) {
    std::vector<double> values;
    for (const MeanField& field :
         {MeanField(model, -1, {}, {waves}), MeanField(model, -1, twist, {waves})}) {
      const Eigen::VectorXd phi = Eigen::VectorXd::Constant(1, 0.2);
      const ZoneRule rule = RuleFor(field, ReducedZone(field), phi, 0.05, 0.1, 1e-5).value();
      values.push_back(FreeEnergy(field, Eigen::VectorXd::Zero(1), rule, {-1, 0.05})(phi).value);
      EXPECT_EQ(field.cell().size(), values.size() == 1 ? 4 : 1);
    }
    EXPECT_NEAR(values[1] / values[0], 1, 1e-4);
  }
}

std::vector<Wave> BothWays(bool is_pair, const Eigen::Vector3d& q) {
  return {{is_pair, q, {kOnSite}}, {is_pair, -q, {kOnSite}}};
}

TEST(MeanField, AnIncommensurateWaveGetsASpiralAndTheNearestCell) {
  const Model model = BuiltIn("square");
  std::vector<Wave> star = BothWays(false, {0.5, 0.337, 0});
  std::ranges::move(BothWays(false, {0.337, 0.5, 0}), std::back_inserter(star));
  const pb::OrderedState state =
      GroundStateOf(model, -1, {OrderingAt(0.1, model, -1, "sdw", true, star)});
  const auto states = ByName(state);
  EXPECT_EQ(states.at("spiral").periodicity(), "twist");
  EXPECT_NEAR(std::abs(states.at("spiral").wave_vectors(0).components(1)), 0.337, 1e-9);
  EXPECT_EQ(states.at("stripe").periodicity(), "nearest_cell");
  EXPECT_EQ(states.at("stripe").cells(), 6);
}

TEST(MeanField, APairDensityWaveIsNamedByItsMomenta) {
  const Model model = BuiltIn("square");
  const pb::OrderedState state = GroundStateOf(
      model, -1, {OrderingAt(0.2, model, -1, "pdw", false, BothWays(true, {0.25, 0, 0}))});
  const bool has_both = state.wave_vectors_size() == 2;
  EXPECT_EQ(state.state(), has_both ? "larkin_ovchinnikov" : "fulde_ferrell");
  EXPECT_THAT(state.broken(), testing::Contains(has_both ? "translation" : "time_reversal"));
}

// On sites, the minimum has <S> = -K phi.
TEST(MeanField, AnAntiferromagnetsMomentFollowsItsField) {
  const SoftMultiplet neel{"af", "", true, 0.25, 0.5, {{false, {0.5, 0.5, 0}, {kOnSite}}}};
  const pb::OrderedState state = GroundStateOf(BuiltIn("square"), 0, {neel});
  EXPECT_NEAR(state.moment() / (2 * neel.stiffness * state.amplitude()), 1, 0.01);
}

// Haldane's pattern: imaginary hoppings between second neighbours, opposite on the two sublattices.
// With opposite signs for the two spins it is Kane and Mele's.
TEST(MeanField, HaldanesCurrentsHaveAChernNumberAndThoseOfSpinHaveZ2) {
  const Model model = BuiltIn("honeycomb");
  orders::Amplitudes currents;
  for (const Bond& bond : OrThrow(model.lattice.BondsWithin(1.01))) {
    const Eigen::Vector3d along = model.lattice.Along(bond);
    if (bond.from != bond.to || along.norm() < 0.5) continue;
    const Complex power = std::pow(Complex(along.x(), along.y()), 3);
    EntryOf(currents, bond, 2) =
        Complex(0, bond.from == 0 ? 1 : -1) * (power.real() + power.imag());
  }
  const auto state_of = [&](bool has_spin) {
    return GroundStateOf(model, 0,
                         {{"loop_current", "", has_spin, 0.3, 0.2, {{.parts = {currents}}}}});
  };
  const pb::OrderedState of_charge = state_of(false);
  EXPECT_EQ(of_charge.state(), "single");
  // Haldane 1988: the gap is 6 sqrt(3) t2 at K, and 2 t at M.
  const double second_hopping = of_charge.amplitude() / std::sqrt(12);
  EXPECT_NEAR(of_charge.gap(), std::min(2.0, 6 * std::numbers::sqrt3 * second_hopping), 1e-3);
  EXPECT_EQ(std::abs(of_charge.chern()), 2);
  EXPECT_THAT(of_charge.broken(), testing::ElementsAre("mirror", "time_reversal"));
  const pb::OrderedState of_spin = state_of(true);
  EXPECT_EQ(of_spin.z2(), 1);
  EXPECT_EQ(of_spin.chern(), 0);
}

// Doublets of singlets, and spins at the square lattice's two X points with a random shape.
TEST(MeanField, NoDescentFromManyStartsEndsBelowTheMinimumOfARandomMultiplet) {
  const Model model = BuiltIn("square");
  std::mt19937 random(3);
  std::normal_distribution<double> normal;
  const auto shape = [&] {
    return Shape({{{}, normal(random)},
                  {kX, normal(random)},
                  {kY, normal(random)},
                  {kX + kY, normal(random)}});
  };
  for (int trial = 0; trial < 6; ++trial) {
    const bool is_pair = trial > 1;
    std::vector<Wave> arms = {{true, {0, 0, 0}, {shape(), shape()}}};
    if (!is_pair)
      arms = {Wave{.parts = {shape()}}.At({0.5, 0, 0}, model.lattice),
              Wave{.parts = {shape()}}.At({0, 0.5, 0}, model.lattice)};
    const Conditions conditions{normal(random), 0.1, {}, 0.01};
    const SoftModes modes = {{"any", "", !is_pair, 0.1, 0.5, arms}};
    const MeanField field(model, conditions.mu, {}, TrialsFor(model, modes).all.at(0).Operators());
    ZoneRule even;
    const Mesh mesh = Mesh::Even(2, is_pair ? 48 : 24);
    for (int i = 0; i < mesh.size(); ++i) even.points.push_back(mesh.Fraction(mesh.Point(i)));
    even.weights.assign(mesh.size(), 1.0 / mesh.size());
    FreeEnergy energy(field, Eigen::VectorXd::Constant(field.count(), 0.1), even, conditions);
    double lowest = 0;
    for (int start = 0; start < 20; ++start) {
      const Eigen::VectorXd phi =
          Eigen::VectorXd::NullaryExpr(field.count(), [&] { return normal(random); });
      lowest = std::min(lowest, Minimise(std::ref(energy), {phi}, 0.3, {1e-6}).value);
    }
    EXPECT_NEAR(FindOrderedState(model, modes, conditions).state.condensation_energy() / -lowest, 1,
                2e-3)
        << trial;
  }
}

TEST(MeanField, AWaveWithoutACellOrATwistIsRefused) {
  const Model model = OrThrow(Parsed(R"(
    lattice = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
    hopping = [{ neighbour = 1, value = -1 }]
    orbitals = { a = [0, 0, 0], b = [0, 0, 0], c = [0, 0, 0], d = [0, 0, 0], e = [0, 0, 0], f = [0, 0, 0], g = [0, 0, 0] })")
                                  ->Evaluate({}));
  SoftModes wide = {{"cdw", "", false, 0.3, 0.1, BothWays(false, {0.25, 0.33, 0.2})}};
  for (Wave& arm : wide[0].arms) arm.parts = {{{Cell{}, Eigen::MatrixXcd::Identity(7, 7)}}};
  EXPECT_THAT(MessageOf(Guarded([&] {
                TrialsFor(model, wide);
                return absl::OkStatus();
              })),
              HasSubstr("more than 24 rows"));
}

}  // namespace
}  // namespace frg::ordered
