// The leading modes that a flow lists, whether or not it diverges.
#include "server/solver/unity/results/contenders.h"

#include "tests/unity/solve.h"

namespace frg::unity {
namespace {

const Contender& Named(const FlowResult& flow, const std::string& key) {
  return flow.contenders.at(std::ranges::find(flow.contenders, key, &Contender::key) -
                            flow.contenders.begin());
}

TEST(Contenders, AreListedWithoutADivergence) {
  const FlowResult flow = Solve(At("triangular", {{"u", 3}}, 1, 18, 3));
  ASSERT_FALSE(flow.diverged);
  EXPECT_EQ(Named(flow, "pairing_sc_d").representation, "E2");
  EXPECT_EQ(Named(flow, "pairing_sc_f").degeneracy(), 1);
  for (int channel = 0; channel < 3; ++channel) {
    const auto first = std::ranges::find(flow.contenders, channel, &Contender::channel);
    EXPECT_NEAR(first->eigenvalue / flow.lowest[channel], 1, 1e-4);
  }
}

TEST(Contenders, AreAbsentWithoutAnInteraction) {
  EXPECT_TRUE(Solve(At("square", {{"u", 0}}, -1, 6, 1)).contenders.empty());
}

// w = -g / (1 - g Pi) and chi = Pi / (1 - g Pi), so chi = (|w| - g) / g^2.
TEST(Contenders, OfAPlainLadderHaveItsSusceptibilityWithEachRegulator) {
  Parameters parameters = At("square", {{"u", -2}}, -1, 12, 0);
  for (const Regulator each : {Regulator::kTemperature, Regulator::kSharp, Regulator::kOmega}) {
    parameters.regulator = each;
    const FlowResult flow = Solve(parameters, {.share_entries = false});
    for (const char* key : {"pairing_sc_s", "charge_phase_separation"}) {
      EXPECT_NEAR(4 * Named(flow, key).susceptibility / (-Named(flow, key).eigenvalue - 2), 1, 0.01)
          << key;
    }
  }
}

TEST(Contenders, HaveALengthThatIsConvergedOrALowerBound) {
  const auto neel = [](double u, int mesh) {
    return Named(Solve(At("square", {{"u", u}}, 0, mesh, 1)), "spin_af");
  };
  const Contender wide = neel(6, 24);
  EXPECT_FALSE(wide.length_is_lower_bound);
  EXPECT_NEAR(wide.length.value() / neel(6, 96).length.value(), 1, 0.1);
  const Contender narrow = neel(2, 12);
  EXPECT_TRUE(narrow.length_is_lower_bound);
  EXPECT_LT(narrow.length.value(), neel(2, 96).length.value());
}

TEST(Contenders, HavePartnersThatTheMirrorsPick) {
  const Parameters parameters = At("square", {{"u", 0}, {"j", -1.5}}, -2.5, 12, 1);
  const Layout layout = OrThrow(LayoutOf(parameters));
  const Contender doublet = Named(Solve(parameters), "pairing_sc_p");
  ASSERT_EQ(doublet.degeneracy(), 2);
  for (int axis = 0; axis < 2; ++axis) {
    Cell step{};
    step[axis] = 1;
    EXPECT_NEAR(std::norm(doublet.eigenvectors(layout.bonds().Find({0, 0, step}), axis)), 0.5,
                1e-5);
  }
}

}  // namespace
}  // namespace frg::unity
