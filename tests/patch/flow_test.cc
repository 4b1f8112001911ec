#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <numbers>

#include "server/numerics/dormand_prince.h"
#include "tests/patch/solve.h"

namespace frg {
namespace {

TEST(Flow, LandsOnTheStop) {
  const FlowResult diverged = Solve({.tprime = -0.1, .mu = -0.4, .nk = 16, .vstop = 25});
  EXPECT_TRUE(diverged.diverged);
  EXPECT_NEAR(MaxAbs(diverged.vertex), 25, 1e-4);
  const FlowResult ended = Solve({.tprime = -0.1, .mu = -0.4, .nk = 16, .scale_min = 0.5});
  EXPECT_FALSE(ended.diverged);
  EXPECT_EQ(ended.final_scale, 0.5);
  EXPECT_EQ(Leading(ended), "none");
  EXPECT_NEAR(ended.knots.back(), std::log(16), 1e-12);
}

TEST(Flow, DependsOnNeitherThreadsNorTheTablesHistory) {
  const FlowParameters parameters{.tprime = -0.27, .mu = -1.05, .nk = 72};
  const tbb::global_control allow(tbb::global_control::max_allowed_parallelism, 5);
  const FlowResult one = tbb::task_arena(1).execute([&] { return Solve(parameters); });
  const FlowResult five = tbb::task_arena(5).execute([&] {
    const BandTables tables(parameters);
    LoopsAt(tables, parameters, 1e-3);
    return OrThrow(SolveFlow(parameters, tables));
  });
  EXPECT_EQ(one.final_scale, five.final_scale);
  EXPECT_TRUE(one.vertex == five.vertex);
}

TEST(Flow, ReachesTheCornersOfItsDomain) {
  for (const FlowParameters& parameters : std::vector<FlowParameters>{
           {.tprime = -0.4999, .mu = -1.9996, .nk = 16},
           {.tprime = 0.4999, .mu = 1.9996, .nk = 16},
           {.mu = -3.999999, .nk = 16, .regulator = Regulator::kOmega, .scale_min = 1e-8},
           {.mu = 3.999999, .nk = 16, .accuracy = 0.1},
           {.u = 0, .nk = 16, .scale_min = 1e-8},
           {.u = -17.9, .nk = 16, .vstop = 1000, .accuracy = 1e-4},
           {.nk = 16, .scale_min = 7.999}}) {
    const FlowResult flow = Solve(parameters);
    EXPECT_LE(MaxAbs(flow.vertex), parameters.vstop * 1.0001) << parameters.Key();
    for (const OrderResult& order : flow.orders) EXPECT_TRUE(std::isfinite(order.susceptibility));
  }
}

TEST(Flow, HasParticleHoleSymmetry) {
  const FlowResult holes = Solve({.tprime = -0.27, .mu = -1.1, .nk = 32});
  const FlowResult particles = Solve({.tprime = 0.27, .mu = 1.1, .nk = 32});
  EXPECT_NEAR(particles.final_scale / holes.final_scale, 1, 0.01);
}

TEST(Flow, NamesCompetitorsAndIncommensurateOrder) {
  EXPECT_THAT(Solve({.tprime = -0.21, .mu = -0.84}).verdict->competing, ElementsAre("af"));
  const FlowResult flow = Solve({.tprime = -0.45, .mu = -1.77});
  ASSERT_EQ(flow.orders[1].name, "fm");
  EXPECT_TRUE(flow.orders[1].incommensurate);
  EXPECT_GT(flow.orders[1].wave_vector.x, 0);
  EXPECT_FALSE(Solve({.nk = 16}).orders[0].incommensurate);
}

TEST(Flow, ModesAreEigenvectorsWithTheirSymmetry) {
  constexpr int kN = 32;
  const FlowResult flow = Solve({.tprime = -0.28, .mu = -1.12, .nk = kN});
  const std::vector<float> v = Whole(flow.vertex, kN);
  const auto w = [&](int a, int b) { return v[(a * kN + (a + kN / 2) % kN) * kN + b]; };
  // The factors under a half turn, a quarter turn and the mirror.
  const std::map<std::string, std::array<float, 3>> characters = {{"A1", {1, 1, 1}},
                                                                  {"A2", {1, 1, -1}},
                                                                  {"B1", {1, -1, 1}},
                                                                  {"B2", {1, -1, -1}},
                                                                  {"E", {-1, 0, 1}}};
  ASSERT_EQ(flow.modes.size(), 25);
  const ChannelMode* lowest = flow.modes.data();
  for (const ChannelMode& mode : flow.modes) {
    if (mode.channel != "pairing") continue;
    if (mode.eigenvalue < lowest->eigenvalue) lowest = &mode;
    const std::vector<float>& f = mode.eigenvector;
    const auto [half, quarter, mirror] = characters.at(mode.representation);
    for (int a = 0; a < kN; ++a) {
      double image = 0;
      for (int b = 0; b < kN; ++b) image += (w(a, b) + w(b, a)) / (2 * kN) * f[b];
      EXPECT_NEAR(image, mode.eigenvalue * f[a], 1e-4);
      EXPECT_NEAR(f[(a + kN / 2) % kN], half * f[a], 1e-6);
      EXPECT_NEAR(f[kN - 1 - a], mirror * f[a], 1e-6);
      EXPECT_TRUE(quarter == 0 || std::abs(f[(a + kN / 4) % kN] - quarter * f[a]) < 1e-6);
    }
  }
  EXPECT_EQ(lowest->representation, "B1");
}

TEST(Flow, StopsOnRequestAndLeavesTheTableUsable) {
  const FlowParameters parameters{.nk = 16};
  const BandTables tables(parameters);
  std::stop_source source;
  const auto stopped = SolveFlow(
      parameters, tables,
      {{.stop = source.get_token(), .on_step = [&](double, double) { source.request_stop(); }}});
  EXPECT_TRUE(absl::IsCancelled(stopped.status()));
  Loops loops;
  EXPECT_THROW(tables.loops->Evaluate({24, {1}}, source.get_token(), loops), StatusError);
  EXPECT_EQ(OrThrow(SolveFlow(parameters, tables)).final_scale, Solve(parameters).final_scale);
}

TEST(DormandPrince, FollowsABlowUpBetweenItsSteps) {
  DormandPrince stepper([](double, const float* y, float* slope) { *slope = *y * *y; }, {1}, 1e-6,
                        1);
  while (stepper.state()[0] < 20) {
    ASSERT_TRUE(stepper.Step().ok());
    float y = 0;
    stepper.Interpolate(0.3, {&y, 1});
    EXPECT_NEAR(y * (1 - stepper.begin() - 0.3 * stepper.length()), 1, 1e-4);
  }
}

TEST(DormandPrince, NeverAcceptsANaN) {
  for (int bad : {0, 40, 66}) {
    const auto slope = [&](double time, const float*, float* out) {
      std::fill_n(out, 67, 1);
      if (time > 1) out[bad] = NAN;
    };
    DormandPrince stepper(slope, Floats(67), 1e-4, 1);
    int steps = 0;
    for (; stepper.Step().ok(); ++steps) ASSERT_LE(MaxAbs(stepper.state()), 1.0001);
    EXPECT_GT(steps, 0);
  }
}

TEST(Band, FillingMatchesACountOfStates) {
  for (const Band band : {Band{0, 0}, {-0.3, -1.2}, {-0.45, -2.1}, {0.4, 2}, {0.2, -3}}) {
    constexpr int kSide = 1500;
    int filled = 0;
    const auto at = [](int i) { return (i + 0.3) * std::numbers::pi * 2 / kSide; };
    for (int i = 0; i < kSide * kSide; ++i) {
      filled += static_cast<int>(band.Energy({at(i / kSide), at(i % kSide)}) < 0);
    }
    EXPECT_NEAR(band.Filling(), 2.0 * filled / kSide / kSide, 2e-3);
    EXPECT_NEAR(Band::AtFilling(band.tprime, band.Filling()).mu, band.mu, 1e-11);
  }
}

TEST(Patches, RoundingDecidesNoBorder) {
  const Patches patches({0, 0}, 48);
  constexpr double kPi = std::numbers::pi;
  for (const Momentum k : {Momentum{1, 0},
                           {0, 1},
                           {-1, 0},
                           {1, 1},
                           {kPi, 1},
                           {-1, kPi},
                           {kPi, kPi},
                           {0, 0},
                           OnRay(1. / 12, 0.7),
                           OnRay(5. / 12, 1.4)}) {
    for (int g = 0; g < kGroupOrder; ++g) {
      EXPECT_EQ(patches.Of(k + Move(g, {2e-15, 1e-15})), patches.Of(k)) << k.x << ", " << k.y;
    }
  }
  for (int i = 0; i < 48; ++i) {
    EXPECT_EQ(patches.Of(patches[i]), i);
    EXPECT_NEAR(patches.band().Energy(patches[i]), 0, 1e-13);
  }
}

}  // namespace
}  // namespace frg
