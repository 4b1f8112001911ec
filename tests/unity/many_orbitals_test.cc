// What makes many orbitals fast must not change the answer.
#include "server/solver/unity/truncation.h"
#include "tests/unity/solve.h"

namespace frg::unity {
namespace {

// The loops at one scale, as a frame of the first two channels.
Eigen::VectorXf LoopsAt(Parameters parameters, double scale, bool uses_grid) {
  parameters.uses_grid = uses_grid;
  const Layout layout = OrThrow(LayoutOf(parameters));
  const Resolution resolution(parameters.accuracy);
  Floats loops;
  LoopTable(parameters, layout)
      .Evaluate(PoleExpansion(Regulator::kTemperature, resolution.pole_spacing,
                              resolution.Window(Regulator::kTemperature))
                    .Above(scale),
                loops);
  return Eigen::VectorXf::Map(loops.data(), std::ssize(loops));
}

TEST(GridLoops, AgreeWithLinesOnRandomSystems) {
  struct Case {
    int dimension, orbitals;
    bool is_real, spin_orbit;
    int mesh;
    double scale;
  };
  unsigned seed = 0;
  for (const auto [dimension, orbitals, is_real, spin_orbit, mesh, scale] :
       {Case{1, 3, false, false, 9, 0.003}, Case{2, 2, true, false, 6, 0.01},
        Case{2, 2, false, false, 5, 0.05}, Case{2, 1, true, true, 6, 0.02},
        Case{3, 1, true, false, 5, 0.15}}) {
    SCOPED_TRACE(++seed);
    const Parameters parameters = At(
        Sketch::Random(seed, dimension, orbitals, is_real, spin_orbit).Build(), {}, 0.4, mesh, 1.1);
    const Eigen::VectorXf lines = LoopsAt(parameters, scale, false);
    const float difference = (LoopsAt(parameters, scale, true) - lines).cwiseAbs().maxCoeff();
    EXPECT_GT(difference, 0);
    EXPECT_LT(difference, 0.005 * lines.cwiseAbs().maxCoeff());
  }
}

TEST(GridLoops, GiveTheScalesOfLines) {
  // Two van Hove levels, a Cooper logarithm over many decades, and orbitals that rotations mix.
  for (Parameters parameters : {At("square", {{"tprime", -0.25}, {"u", 3}}, -1, 12, 1),
                                At("square", {{"tprime", -0.45}, {"u", 3}}, -1.8, 12, 1),
                                At("square", {{"u", -1.2}}, -1.3, 12, 1),
                                At(Parsed(kTriangularSp), {{"u", -2}, {"hund", 0}}, 0.5, 6, 0)}) {
    parameters.uses_grid = false;
    const FlowResult lines = Solve(parameters);
    parameters.uses_grid = true;
    const FlowResult grid = Solve(parameters);
    ASSERT_TRUE(lines.diverged);
    EXPECT_EQ(grid.leading(), lines.leading());
    EXPECT_NEAR(grid.final_scale / lines.final_scale, 1, 0.01);
  }
}

// The same flow with all bonds and no translation, as version 2 had it.
void ExpectSameAsPlainFlow(Parameters parameters) {
  const FlowResult quick = Solve(parameters);
  parameters.trims_bonds = parameters.uses_translation = false;
  const FlowResult plain = Solve(parameters);
  ASSERT_TRUE(plain.diverged);
  EXPECT_LT(quick.state.size(), 0.6 * plain.state.size());
  EXPECT_EQ(quick.orders[0].name.title, plain.orders[0].name.title);
  EXPECT_NEAR(quick.final_scale / plain.final_scale, 1, 1e-3);
  for (size_t channel = 0; channel < plain.lowest.size(); ++channel) {
    EXPECT_NEAR(quick.lowest[channel], plain.lowest[channel], 1e-3 * parameters.vstop);
  }
}

TEST(ManyOrbitals, ThoseWithoutInteractionNeedNoLongBonds) {
  const Parameters parameters = At(Parsed(R"toml(
    lattice = [[1, 0], [0, 1]]
    orbitals = { d = [0, 0], x = [0.5, 0], y = [0, 0.5] }
    hopping = [{ neighbour = 1, value = -1.3 }, { between = ["d", "d"], value = 2 }]
    interaction = [{ kind = "hubbard", orbitals = ["d"], value = 6 }])toml"),
                                   {}, 3.6, 8, 1);
  EXPECT_EQ(BondsOf(parameters).size(), 7);
  ExpectSameAsPlainFlow(parameters);
}

// Two atoms that a glide exchanges, as in FeSe: it changes the sign of one orbital.
constexpr const char* kGlide = R"toml(
  lattice = [[1, 0], [0, 1]]
  orbitals = { a = [0, 0], b = [0, 0], c = [0.5, 0.5], d = [0.5, 0.5] }
  hopping = [
    { between = ["a", "c"], neighbour = 1, value = -1 },
    { between = ["b", "d"], neighbour = 1, value = 0.6 },
    { between = ["a", "d"], neighbour = 1, value = -0.2 },
    { between = ["b", "c"], neighbour = 1, value = 0.2 },
    { between = ["a", "a"], neighbour = 1, value = 0.15 },
    { between = ["c", "c"], neighbour = 1, value = 0.15 },
  ]
  interaction = [
    { kind = "kanamori", orbitals = ["a", "b"], u = 2.6, j = 0.3 },
    { kind = "kanamori", orbitals = ["c", "d"], u = 2.6, j = 0.3 },
  ])toml";

TEST(ManyOrbitals, AGlideSplitsTheBlocks) {
  const Parameters parameters = At(Parsed(kGlide), {}, -0.1, 6, 1.5);
  EXPECT_EQ(OrThrow(LayoutOf(parameters)).blocks(kParticleHole).size(), 4);
  ExpectSameAsPlainFlow(parameters);
}

TEST(ManyOrbitals, ThoseFarFromTheFermiLevelGetTheirBondsAtTwiceTheRange) {
  std::string text =
      "lattice = [[1, 0], [0, 1]]\ninteraction = [{ kind = 'kanamori', u = 1, j = 0.1 }]\nhopping "
      "= [";
  for (int a = 0; a < 5; ++a) {
    absl::StrAppend(&text, "{ between = ['o", a, "', 'o", a,
                    "'], neighbour = 1, value = ", -1 - 0.1 * a, " }, { between = ['o", a, "', 'o",
                    a, "'], value = ", a < 2 ? 0 : 7, " },\n");
  }
  text += "]\norbitals = { o0 = [0, 0], o1 = [0, 0], o2 = [0, 0], o3 = [0, 0], o4 = [0, 0] }";
  Parameters parameters = OrThrow(Parameters::Defaults(Parsed(text), {}, -1));
  EXPECT_THAT(parameters.level->minor, ElementsAre(false, false, true, true, true));
  SetHopRange(1.5, parameters);
  EXPECT_EQ(BondsOf(parameters).size(), 25 + 8 * 4);
  SetHopRange(2, parameters);
  EXPECT_EQ(BondsOf(parameters).size(), 25 + 12 * 4 + 4 * 21);
}

}  // namespace
}  // namespace frg::unity
