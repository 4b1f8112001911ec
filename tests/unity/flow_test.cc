// What a flow offers its callers: frames, shared tables, stopping, refusals, keys and costs.
#include <Eigen/Eigenvalues>
#include <future>

#include "absl/strings/str_replace.h"
#include "server/numerics/step_shape.h"
#include "server/solver/unity/cost.h"
#include "server/solver/unity/results/spectrum.h"
#include "tests/unity/solve.h"

namespace frg::unity {
namespace {

Parameters DWave() { return At("square", {{"tprime", -0.25}}, -1, 12, 2); }

std::string Refusal(const Parameters& parameters) {
  return MessageOf(SolveFlow(parameters, Tables()).status());
}

TEST(UnityFrames, GiveTheStateAtAnyScale) {
  Parameters parameters = At("honeycomb", {{"u", 3.6}}, 1, 12, 1);
  std::vector<std::vector<float>> frames;
  std::vector<double> scales;
  const FlowResult flow =
      Solve(parameters,
            {.on_step = [&](double scale, double /*largest*/) { scales.push_back(scale); },
             .on_frame = [&](auto frame) { frames.emplace_back(frame.begin(), frame.end()); }});
  frames.emplace_back(flow.state.begin(), flow.state.end());
  ASSERT_EQ(frames.size(), kFramesPerStep * scales.size() + 1);
  ASSERT_EQ(flow.knots.size(), scales.size() + 1);
  EXPECT_EQ(scales.back(), flow.final_scale);
  EXPECT_TRUE(flow.state == Solve(parameters).state);
  for (size_t step : {size_t{0}, scales.size() / 2, scales.size() - 1}) {
    std::vector<double> state(flow.state.size());
    for (int frame = 0; frame <= kFramesPerStep; ++frame) {
      for (size_t i = 0; i < state.size(); ++i) {
        state[i] += StepShape(0.4)[frame] * frames[step * kFramesPerStep + frame][i];
      }
    }
    parameters.scale_min = parameters.start_scale() *
                           std::exp(-std::lerp(flow.knots[step], flow.knots[step + 1], 0.4));
    const FlowResult shorter = Solve(parameters);
    EXPECT_EQ(shorter.leading(), "none");
    EXPECT_LT(RelativeError(state, shorter.state), 1e-5);
  }
}

TEST(UnityFrames, NormAndEigenvaluesAreThoseOfTheWholeMesh) {
  for (Parameters parameters :
       {At("kagome", {}, 0, 6, 0.5), At(Sketch::Random(1, 2, 2, false).Build(), {}, 0, 6, 0.9)}) {
    parameters.scale_min = 0.3;
    const FlowResult flow = Solve(parameters);
    const Layout layout = OrThrow(LayoutOf(parameters));
    const Floats state = layout.StateOf(flow.state);
    double norm = 0;
    for (int channel = 0; channel < 3; ++channel) {
      const std::vector<double> lowest = LowestByStar(layout, state, channel);
      for (int i = 0; i < layout.mesh().size(); ++i) {
        const Cell q = layout.mesh().Point(i);
        const Eigen::MatrixXcd w = layout.Coupling(state, channel, q);
        norm += w.squaredNorm() / layout.mesh().size();
        EXPECT_NEAR(lowest[layout.StarOf(q)],
                    Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd>(w, Eigen::EigenvaluesOnly)
                        .eigenvalues()[0],
                    1e-9);
      }
      EXPECT_NEAR(flow.lowest[channel], *std::min_element(lowest.begin(), lowest.end()), 1e-5);
    }
    double weighted = 0;
    for (float x : absl::MakeSpan(flow.state).first(layout.frame_size())) weighted += x * x;
    EXPECT_NEAR(weighted / norm, 1, 1e-6);
  }
}

// Stored frames would change their meaning with any of these.
TEST(UnityFrames, TheirLayoutIsPinned) {
  const auto fingerprint = [](const std::string& text) {
    uint32_t hash = 0;
    for (char c : text) hash = hash * 31 + c;
    return hash;
  };
  std::map<std::string, uint32_t> layouts;
  for (const auto& [name, text] : BuiltInSystems()) {
    layouts[name] = fingerprint(OrThrow(LayoutOf(At(name, {}, 0, 6, 1))).Key());
  }
  EXPECT_EQ(layouts, (std::map<std::string, uint32_t>{{"cubic", 3019464606},
                                                      {"emery", 1839094209},
                                                      {"honeycomb", 1194485049},
                                                      {"kagome", 1760523565},
                                                      {"nickelate", 1323697917},
                                                      {"pnictide", 2581586111},
                                                      {"rashba", 2153375851},
                                                      {"square", 651837697},
                                                      {"triangular", 174016593}}));
}

TEST(UnityTables, AreSharedWithoutChangingAResult) {
  const Parameters weak = DWave();
  Parameters strong = weak;
  strong.values["u"] = 4;
  strong.regulator = Regulator::kSharp;
  ASSERT_EQ(weak.BandKey(), strong.BandKey());
  const Tables tables;
  auto other = std::async(std::launch::async, [&] { return OrThrow(SolveFlow(strong, tables)); });
  EXPECT_TRUE(OrThrow(SolveFlow(weak, tables)).state == Solve(weak).state);
  EXPECT_TRUE(other.get().state == Solve(strong).state);
  const size_t bytes = tables.bytes();
  EXPECT_GT(bytes, 0);
  strong.values["u"] = 5;
  OrThrow(SolveFlow(strong, tables));
  EXPECT_EQ(tables.bytes(), bytes);
}

TEST(UnityTables, ServeInteractionsOfDifferentSymmetry) {
  const Tables tables;
  for (const auto& [extra, group] : {std::pair{0.0, "C6v"}, {1.0, "C2v"}}) {
    Parameters parameters = At(Parsed(kTriangularSp), {{"extra", extra}}, 0, 6, 0);
    parameters.scale_min = 0.5;
    const FlowResult flow = OrThrow(SolveFlow(parameters, tables));
    EXPECT_EQ(flow.group, group);
    EXPECT_TRUE(flow.state == Solve(parameters).state);
  }
}

TEST(UnityFlow, StopsWhenAskedAndLeavesTheTablesUsable) {
  const Tables tables;
  for (int allowed : {0, 2}) {
    std::stop_source source;
    if (allowed == 0) source.request_stop();
    int steps = 0;
    const auto count = [&](double /*scale*/, double /*largest*/) {
      if (++steps == allowed) source.request_stop();
    };
    EXPECT_TRUE(
        absl::IsCancelled(SolveFlow(DWave(), tables, {source.get_token(), count}).status()));
    EXPECT_EQ(steps, allowed);
  }
  EXPECT_TRUE(OrThrow(SolveFlow(DWave(), tables)).state == Solve(DWave()).state);
}

TEST(UnityFollowers, FindThePeakThatOnlyAFineMeshHas) {
  Parameters parameters = At("triangular", {{"u", 6}}, 1.9, 24, 1);
  const FlowResult coarse = Solve(parameters);
  parameters.zoom = 5;
  int frames = 0;
  const FlowResult followed = Solve(parameters, {.on_frame = [&](auto /*frame*/) { ++frames; }});
  EXPECT_FALSE(coarse.diverged);
  ASSERT_EQ(followed.leading(), "sdw");

  // At that scale and q, the whole fine mesh has the same eigenvalue, but for what feeds back.
  Parameters fine = At("triangular", {{"u", 6}}, 1.9, 120, 1);
  fine.scale_min = followed.final_scale;
  fine.vstop *= 2;
  const Layout layout = OrThrow(LayoutOf(fine));
  const std::vector<double> lowest =
      LowestByStar(layout, layout.StateOf(Solve(fine).state), /*channel=*/1);
  EXPECT_NEAR(lowest[layout.StarOf(Cell::Nearest(120 * followed.orders[0].q))] / parameters.vstop,
              -1, 0.02);
  EXPECT_TRUE(followed.orders[0].incommensurate);
  EXPECT_NEAR(followed.lowest[1], -parameters.vstop, 0.01);
  EXPECT_EQ(frames, kFramesPerStep * (followed.knots.size() - 1));
}

TEST(UnityFollowers, LeaveAnOrderOnTheMeshAsItIs) {
  for (Parameters parameters :
       {DWave(), At("kagome", {{"u", 6}}, 0, 12, 0.5), At("cubic", {{"u", 4}}, 0, 6, 1)}) {
    const FlowResult plain = Solve(parameters);
    parameters.zoom = 3;
    const FlowResult followed = Solve(parameters);
    EXPECT_NEAR(followed.final_scale / plain.final_scale, 1, 1e-3);
    EXPECT_EQ(followed.orders.at(0).q, plain.orders.at(0).q);
  }
}

TEST(UnityFlow, WithoutAnInteractionOrAFermiSurfaceNothingHappens) {
  const FlowResult free = Solve(At("square", {{"u", 0}}, 0, 6, 1));
  EXPECT_EQ(free.final_scale, 8e-4);
  EXPECT_THAT(free.lowest, ElementsAre(0, 0, 0));
  EXPECT_EQ(Solve(At("square", {}, -7, 6, 1)).leading(), "none");
  EXPECT_EQ(Solve(At("square", {{"t", 0}}, -1, 6, 1)).leading(), "none");
}

TEST(UnityParameters, EachRefusalNamesItsCause) {
  const auto with = [](auto change) {
    Parameters parameters = DWave();
    change(parameters);
    return Refusal(parameters);
  };
  EXPECT_EQ(with([](auto& p) { p.range = 3; }),
            "square.toml:1: mesh 12x12 is too small for range 3, whose bonds span 3 cells along "
            "this vector; it needs at least 13 points");
  EXPECT_THAT(with([](auto& p) { p.range = -1; }), HasSubstr("range is -1, but must lie between"));
  EXPECT_THAT(with([](auto& p) { p.range = 40; }), HasSubstr("must give at most 2000 bonds"));
  EXPECT_THAT(with([](auto& p) {
                p.mesh.points = {1 << 30, 1 << 30, 1};
              }),
              HasSubstr("at most 40000 points"));
  EXPECT_THAT(with([](auto& p) { p.mesh.points[2] = 12; }), HasSubstr("each of the 2 directions"));
  EXPECT_THAT(with([](auto& p) { p.mu = NAN; }), HasSubstr("mu is nan"));
  EXPECT_THAT(with([](auto& p) { p.mu = 1e5; }), HasSubstr("over 10,000 times"));
  EXPECT_THAT(with([](auto& p) { p.vstop = 2; }), HasSubstr("exceed the bare interaction (3)"));
  EXPECT_THAT(with([](auto& p) { p.accuracy = 1; }), HasSubstr("accuracy is 1"));
  EXPECT_THAT(with([](auto& p) { p.scale_min = 8; }), HasSubstr("below the start scale 8"));
  EXPECT_THAT(with([](auto& p) { p.scale_min = 1e-7; }),
              HasSubstr("at least 8e-06: the loops of these bands cannot resolve"));
  EXPECT_THAT(with([](auto& p) { p.values["w"] = 1; }), HasSubstr("no parameter 'w'"));

  const std::string far = absl::StrReplaceAll(
      std::string(BuiltInSystems().at("square")),
      {{"interaction = [",
        R"(interaction = [{ kind = "density", between = ["s", "s"], cell = [7, 0], value = 0.1 },)"}});
  EXPECT_THAT(Refusal(At(Parsed(far), {}, 0, 12, 1)),
              HasSubstr("test.toml:10: no channel holds this interaction"));
  EXPECT_EQ(Refusal(At(Parsed(far), {}, 0, 16, 1)), "");
}

TEST(UnityFlow, InThreeDimensionsFailsOnlyIfItComesToAScaleItCannotResolve) {
  Parameters parameters = At("cubic", {{"u", 0.5}}, -3, 6, 0);
  parameters.scale_min = 1e-3;
  parameters.accuracy = 0.1;
  const absl::Status status = SolveFlow(parameters, Tables()).status();
  EXPECT_TRUE(absl::IsOutOfRange(status));
  EXPECT_THAT(MessageOf(status), HasSubstr("cannot resolve"));
}

TEST(UnityParameters, KeysHoldAllThatMattersAndNoNoise) {
  Parameters noisy = DWave();
  noisy.values["v1"] = 0.1 + 0.2 - 0.3;
  noisy.mu = -(0.1 + 0.2) / 0.3;
  EXPECT_EQ(noisy.Canonical().Key(),
            "system=" + noisy.system->id() +
                " t=1 tprime=-0.25 tsecond=0 mu=-1 mesh=12x12 range=2 accuracy=0.01 start=8 "
                "j=0 t=1 tprime=-0.25 tsecond=0 u=3 v1=0 regulator=temperature vstop=32 "
                "scale_min=0.0008 zoom=1 unity=3");
}

TEST(UnityCost, BoundsTheTablesAndTheTrajectory) {
  for (Parameters parameters :
       {At("square", {{"u", 1}}, -1.3, 24, 3), At("kagome", {{"u", 1}}, 0.5, 12, 1),
        At("rashba", {{"u", 1}}, -1, 12, 1),
        At(Parsed(kTriangularSp), {{"u", 1}, {"extra", 0.1}}, 0, 6, 1),
        At(Sketch::Random(1, 2, 2, false).Build(), {}, 0, 10, 1.2)}) {
    parameters.scale_min = 0.01;
    const Cost cost = EstimateCost(parameters);
    const Tables tables;
    const FlowResult flow = OrThrow(SolveFlow(parameters, tables));
    EXPECT_EQ(cost.frame_floats, flow.state.size());
    EXPECT_GE(cost.frames, kFramesPerStep * flow.knots.size());
    EXPECT_GE(cost.table_bytes, tables.bytes());
    EXPECT_LE(cost.table_bytes, 10 * tables.bytes());
  }
}

}  // namespace
}  // namespace frg::unity
