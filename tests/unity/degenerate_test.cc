// Systems whose hoppings are singular, or whose bands are degenerate, flat or far away.
#include <Eigen/LU>
#include <numbers>

#include "server/solver/unity/equation/equation.h"
#include "server/solver/unity/loops/line_propagator.h"
#include "server/solver/unity/loops/line_rule.h"
#include "tests/unity/round_systems.h"
#include "tests/unity/solve.h"

namespace frg::unity {
namespace {

// The sum over x of g(x) exp(-2 pi i k_1 x).
Eigen::VectorXcd Transform(const Line& line, double k_1, int orbitals) {
  Eigen::VectorXcd sum = Eigen::VectorXcd::Zero(Eigen::Index{orbitals} * orbitals);
  for (int s = 0; s < 2; ++s) {
    const Line::Side& side = line.sides[s];
    const double turns = s == 0 ? -k_1 : k_1;
    // Both sides hold x = 0.
    for (int x = s; x < side.start; ++x) sum += PhaseFactor(turns * x) * side.near.col(x);
    for (int j = 0; j < side.ratios.size(); ++j) {
      const Complex series =
          PhaseFactor(turns * side.start) / (1.0 - PhaseFactor(turns) * side.ratios[j]);
      sum += (series - (s == 1 && side.start == 0 ? 1.0 : 0.0)) * side.amplitudes.col(j);
    }
  }
  return sum;
}

// Against (energy - H(k))^-1, at k_1 = 0.3 and on the peak of each mode, whose height is the
// inverse of its decay rate.
void ExpectResolvent(const Model& model, Complex energy, Eigen::Vector3d k) {
  SCOPED_TRACE(testing::Message() << "energy " << energy << ", k " << k.transpose());
  const int n = model.lattice.size();
  const Line line = SolveLines(model, energy, 1e-6, {k})[0];
  std::vector<double> points = {0.3};
  for (const Line::Side& side : line.sides) {
    // Loops multiply two amplitudes in single precision.
    EXPECT_LT(side.amplitudes.norm(), 300 * std::max(1.0, line.size));
  }
  for (Complex z : line.sides[0].ratios) points.push_back(std::arg(z) / (2 * std::numbers::pi));
  for (double k_1 : points) {
    k[0] = k_1;
    const Eigen::MatrixXcd exact =
        (energy * Eigen::MatrixXcd::Identity(n, n) - model.Hamiltonian(k)).inverse();
    EXPECT_LT((Transform(line, k_1, n) - exact.reshaped()).norm(), 1e-3 * exact.norm());
  }
}

TEST(Degenerate, LinesAreTheResolventOfRoundSystems) {
  constexpr int kSystems = 60;
  for (int seed = 0; seed < kSystems; ++seed) {
    SCOPED_TRACE(absl::StrCat("seed ", seed));
    const RoundSystem round(seed);
    Dice dice(seed);
    for (const Sketch& sketch : {round.large, RoundSketch(dice, 1 + seed % 3, 6, false)}) {
      const Model model = OrThrow(sketch.Build()->Evaluate({}));
      for (double frequency : {30.0, 1.0, 0.1, 1e-2, 1e-3, 1e-4, 1e-5}) {
        const Eigen::Vector3d k(0, dice.Among({0.0, 0.5, 0.25, 1.0 / 3, 0.1234, 0.5001}),
                                dice.Among({0.0, 0.5, 0.31}));
        EXPECT_NO_THROW(ExpectResolvent(model, {round.mu, frequency}, k));
      }
    }
  }
}

// E^2 = 3 (cos k + 2)^2 - 2, so at E = i sqrt(2) the companion has a single eigenvector.
TEST(Degenerate, ALineMayLackEigenvectors) {
  const Model model = OrThrow(Parsed(R"(
    lattice = [[1]]
    orbitals = { a = [0], b = [0] }
    hopping = [{ between = ["a", "a"], value = 3 }, { between = ["b", "b"], value = -3 },
               { between = ["a", "a"], cell = [1], value = 1 },
               { between = ["b", "b"], cell = [1], value = -1 },
               { between = ["a", "b"], cell = [1], value = 0.5 },
               { between = ["a", "b"], cell = [-1], value = -0.5 }])")
                                  ->Evaluate({}));
  ExpectResolvent(model, {0, std::numbers::sqrt2}, Eigen::Vector3d::Zero());
}

Parameters Between(Parameters parameters, double vstop, double scale_min) {
  parameters.vstop = vstop;
  parameters.scale_min = scale_min;
  return parameters;
}

void ExpectTheSameEnd(const FlowResult& flow, const FlowResult& expected, double tolerance) {
  EXPECT_EQ(flow.diverged, expected.diverged);
  EXPECT_NEAR(flow.final_scale / expected.final_scale, 1, tolerance);
  for (size_t c = 0; c < expected.lowest.size(); ++c) {
    EXPECT_NEAR(flow.lowest.at(c), expected.lowest[c],
                2 * tolerance * (1 + std::abs(expected.lowest[c])));
  }
}

TEST(Degenerate, SupercellsAndCopiesFlowLikeTheSmallCell) {
  constexpr int kFlows = 16;
  for (int seed = 0; seed < kFlows; ++seed) {
    SCOPED_TRACE(absl::StrCat("seed ", seed));
    const RoundSystem round(seed);
    const System::Pointer system = round.small.Build();
    const double scale_min = std::max(std::array{1e-3, 0.02, 0.5}[round.small.dimension - 1],
                                      FreeLevelScale(OrThrow(system->Evaluate({})), round.mu));
    Parameters small = Between(At(system, {}, round.mu, 2, 0), 10, 1.01 * scale_min);
    const Parameters large =
        Between(At(round.large.Build(), {}, round.mu, 2, 0), small.vstop, small.scale_min);
    if (round.direction) small.mesh.points[*round.direction] *= round.count;
    const FlowResult flow = Solve(large);
    FlowResult expected = Solve(small);
    // Bonds between copies carry no interaction.
    for (size_t c = 0; c < flow.lowest.size() && !round.direction; ++c) {
      expected.lowest[c] = std::min(expected.lowest[c], 0.0);
    }
    ExpectTheSameEnd(flow, expected, 0.01);
  }
}

TEST(Degenerate, TheSquareLatticeMayHaveTwoSitesPerCell) {
  const System::Pointer doubled = Parsed(R"(
    lattice = [[1, 0], [0, 2]]
    orbitals = { a = [0, 0], b = [0, 0.5] }
    hopping = [{ neighbour = 1, value = -1 }, { neighbour = 2, value = 0.25 }]
    interaction = [{ kind = "hubbard", value = 3 }])");
  Parameters parameters = Between(At(doubled, {}, 0, 6, 1), 30, 1e-3);
  Parameters one_site = At("square", {{"tprime", -0.25}, {"u", 3}}, 0, 6, 1);
  one_site.mesh.points[1] = 12;
  ExpectTheSameEnd(Solve(parameters), Solve(Between(one_site, 30, 1e-3)), 0.01);
}

// The hopping has rank 1, and eight levels lie at mu.
TEST(Degenerate, NineOrbitalsMayShareOneHopping) {
  const System::Pointer nine = Parsed(R"(
    lattice = [[1]]
    orbitals = { a = [0], b = [0], c = [0], d = [0], e = [0], f = [0], g = [0], h = [0], i = [0] }
    hopping = [{ neighbour = 1, value = -1 }])");
  const Model model = OrThrow(nine->Evaluate({}));
  for (int pole = 0; pole < 150; ++pole) {
    ExpectResolvent(model, {0, 1000 * std::exp(-0.1 * pole)}, Eigen::Vector3d::Zero());
  }
}

constexpr const char* kWithSecondBand = R"(
  lattice = [[1, 0], [0, 1]]
  orbitals = { c = [0, 0], f = [0, 0] }
  parameters = { level = 0, t = 0, u = 0, uf = 0 }
  hopping = [{ between = ["c", "c"], neighbour = 1, value = -1 },
             { between = ["f", "f"], neighbour = 1, value = "t" },
             { between = ["f", "f"], value = "level" }]
  interaction = [{ kind = "hubbard", orbitals = ["c"], value = "u" },
                 { kind = "hubbard", orbitals = ["f"], value = "uf" }])";

TEST(Degenerate, ADecoupledBandChangesNothingAtMuOrFarAway) {
  const auto flow = [](const auto& system, const ParameterValues& values) {
    return Solve(Between(At(system, values, -1.3, 6, 0), 30, 1e-3));
  };
  const FlowResult alone = flow("square", {{"tprime", 0}, {"u", -1.1}});
  ASSERT_TRUE(alone.diverged);
  ASSERT_LT(alone.final_scale, 0.01);
  for (const auto& [level, t] : {std::pair{-1.3, 0.0}, {-1.29, 0.0}, {5000, 0}, {5000, 300}}) {
    const FlowResult both =
        flow(Parsed(kWithSecondBand), {{"level", level}, {"t", t}, {"u", -1.1}});
    EXPECT_NEAR(both.final_scale / alone.final_scale, 1, 0.003) << level << " " << t;
  }
}

TEST(Degenerate, AFastBandTakesMoreLinesOnlyNearMu) {
  const auto lines = [](double level, double t) {
    const Model model = OrThrow(Parsed(kWithSecondBand)->Evaluate({{"level", level}, {"t", t}}));
    return LineRules(model, 0, Mesh::Even(2, 6), {}, Resolution(0.01)).For(0.1, {}).size();
  };
  EXPECT_EQ(lines(5000, 300), lines(0, 0));
  EXPECT_GT(lines(1200, 300), 100 * lines(0, 0));
}

TEST(Degenerate, OnlyAnInteractingLevelAtMuLimitsTheScale) {
  const auto limit = [](const ParameterValues& values) {
    return FreeLevelScale(OrThrow(Parsed(kWithSecondBand)->Evaluate(values)), 1);
  };
  EXPECT_EQ(limit({{"level", 1}, {"uf", 2}}), 0.1);
  EXPECT_EQ(limit({{"level", 1.05}, {"uf", -2}}), 0.1);
  EXPECT_EQ(limit({{"level", 1.2}, {"uf", 2}}), 0);
  EXPECT_EQ(limit({{"level", 1}, {"u", 2}}), 0);
  EXPECT_EQ(limit({{"level", 1}, {"uf", 2}, {"t", 0.01}}), 0);
}

TEST(Degenerate, AFlowThatNoiseWouldDecideNamesTheLevel) {
  const Parameters parameters = At(Parsed(kWithSecondBand), {{"uf", 0.3}}, 0, 6, 0);
  EXPECT_THAT(MessageOf(SolveFlow(Between(parameters, 30, 1e-3), Tables()).status()),
              HasSubstr("a level without hopping lies at mu"));
  // Until then the atom keeps its interaction.
  EXPECT_NEAR(Solve(Between(parameters, 30, 0.015)).lowest[1], -0.3, 1e-4);
}

}  // namespace
}  // namespace frg::unity
