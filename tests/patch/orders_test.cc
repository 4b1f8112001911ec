#include <numbers>

#include "tests/patch/solve.h"

namespace frg {
namespace {

using std::numbers::pi;

TEST(Orders, EachInstabilityGetsItsOwnName) {
  struct Case {
    FlowParameters parameters;
    std::string order;
    bool incommensurate;
  };
  for (const auto& [parameters, order, incommensurate] : std::vector<Case>{
           {{.tprime = -0.1, .mu = -0.4}, "af", false},
           {{.tprime = -0.15, .mu = -0.8923}, "af", true},
           {{.tprime = -0.301, .mu = -1.464, .u = 3.81}, "sdw", true},
           {{.tprime = -0.45, .mu = -1.77}, "fm", true},
           {{.mu = 0.7211, .u = 2, .v1 = 1}, "cdw", true},
           {{.tprime = -0.09, .mu = 0.3074, .u = 3.1, .v1 = 0.95}, "sc_p", false},
           {{.tprime = -0.467,
           .mu = -1.848,
           .u = 0.17,
           .v1 = 1.27,
           .j = 2.15,
           .nk = 32,
           .regulator = Regulator::kSharp,
           .vstop = 40},
            "pomeranchuk",
            false},
           // The largest entry is at the saddle points, where charge has a share below a quarter.
           {{.tprime = -0.1797, .mu = -0.7233, .u = 2.496, .v1 = 0.7038, .nk = 72}, "cdw", true},
           {{.tprime = -0.1797, .mu = -0.7233, .u = 2.496, .v1 = 0.7038, .nk = 128}, "cdw", false},
           // At a high scale the largest entry has k1 + k2 far from 0, yet the pairs are at rest.
           {{.tprime = -0.077, .mu = -0.586, .u = 1.32, .v1 = -0.89, .j = 1.06}, "sc_d", false}}) {
    const pb::Flow flow = Summary(parameters);
    EXPECT_EQ(flow.leading(), order) << parameters.Key();
    EXPECT_EQ(flow.instability().incommensurate(), incommensurate) << parameters.Key();
    EXPECT_EQ(flow.instability().degeneracy(), order == "sc_p" ? 2 : 1);
    EXPECT_THAT(flow.competing(), Not(Contains(order)));
  }
}

TEST(Orders, ADensityWaveIsNamedByItsPlaceAndItsFormFactor) {
  const Patches patches({0, -0.5}, 32);
  const Symmetry symmetry(32);
  const auto name = [&](Channel channel, Momentum q, double (*form_factor)(Momentum)) {
    Share share{channel, 1, q, Eigen::VectorXd(32)};
    for (int x = 0; x < 32; ++x) share.shape[x] = form_factor(patches[symmetry.Patch(x)]);
    return InstabilityOf(share, {}, 0.01).order;
  };
  const auto s = [](Momentum) { return -1.0; };
  const auto p = [](Momentum k) { return std::sin(k.y); };
  const auto d = [](Momentum k) { return std::cos(k.x) - std::cos(k.y); };
  const auto dxy = [](Momentum k) { return std::sin(k.x) * std::sin(k.y); };
  EXPECT_EQ(name(Channel::kCharge, {0, 0}, s), "phase_separation");
  EXPECT_EQ(name(Channel::kCharge, {0.5, 0}, s), "cdw");
  EXPECT_EQ(name(Channel::kCharge, {-pi, pi}, d), "ddw");
  EXPECT_EQ(name(Channel::kCharge, {pi, pi}, p), "bond_order");
  EXPECT_EQ(name(Channel::kCharge, {pi / 2, 0}, d), "bond_order");
  EXPECT_EQ(name(Channel::kCharge, {0, 2 * pi}, dxy), "pomeranchuk");
  EXPECT_EQ(name(Channel::kSpin, {0, 0}, d), "spin_nematic");
  EXPECT_EQ(name(Channel::kSpin, {pi, pi}, d), "spin_current");
  EXPECT_EQ(name(Channel::kCharge, {0, 0}, p), "loop_current");
  EXPECT_EQ(name(Channel::kSpin, {pi, 0}, s), "sdw");
  EXPECT_EQ(name(Channel::kPairing, {pi, 0}, s), "pdw");
}

TEST(Orders, TheSharesAreThoseOfTheFlowEquation) {
  const FlowParameters parameters{.tprime = -0.21, .mu = -0.84};
  const BandTables tables(parameters);
  const FlowResult flow = OrThrow(SolveFlow(parameters, tables));
  Floats vertex(flow.vertex.size());
  tables.symmetry.ToSlotOrder(flow.vertex.data(), vertex.data());
  const Loops loops = LoopsAt(tables, parameters, flow.final_scale);
  const auto largest = std::ranges::max_element(vertex, {}, [](float v) { return std::abs(v); });
  const auto growth = [&](Diagrams diagrams) {
    Floats slope(vertex.size());
    VertexEquation(tables, diagrams).Evaluate(loops, vertex.data(), slope.data());
    return slope[largest - vertex.begin()];
  };
  const auto [spin, charge, pairing] = SharesOfLargestEntry(tables, loops, vertex.data());
  EXPECT_NEAR(pairing.size, growth({.crossed = false, .direct = false}) / growth({}), 1e-4);
  EXPECT_NEAR(pairing.size, 0.56, 0.01);  // from the solver of tests/data/orders.csv
  EXPECT_NEAR(spin.size + charge.size + pairing.size, 1, 1e-12);
}

TEST(Orders, WithoutInteractionASusceptibilityIsTheWholeBubble) {
  const Band band{-0.2, -2.6};
  const std::map<Regulator, double (*)(double)> occupations = {
      {Regulator::kTemperature, [](double x) { return std::tanh(x / 2) / 2; }},
      {Regulator::kSharp, [](double x) { return std::atan(x) / pi; }},
      {Regulator::kOmega,
       [](double x) { return x * (2 * std::abs(x) + 1) / 4 / std::pow(std::abs(x) + 1, 2); }}};
  for (const auto& [regulator, occupation] : occupations) {
    for (const double scale : {7.9, 0.5}) {
      constexpr int kSide = 200;
      double pairing = 0;
      double charge = 0;
      for (int i = 0; i < kSide * kSide; ++i) {
        const auto at = [](int index) { return (index + 0.3) * 2 * pi / kSide; };
        const Momentum k{at(i / kSide), at(i % kSide) + 0.01};
        const double a = band.Energy(k);
        const double b = band.Energy(k + Momentum{pi, pi});
        pairing += occupation(a / scale) / a / kSide / kSide;
        charge += (occupation(a / scale) - occupation(b / scale)) / (a - b) / kSide / kSide;
      }
      const pb::Flow flow = Summary({.tprime = band.tprime,
                                     .mu = band.mu,
                                     .u = 0,
                                     .nk = 16,
                                     .regulator = regulator,
                                     .scale_min = scale});
      EXPECT_NEAR(flow.susceptibility().at("sc_s") / pairing, 1, 2e-3) << RegulatorName(regulator);
      EXPECT_NEAR(flow.susceptibility().at("cdw") / charge, 1, 2e-3) << RegulatorName(regulator);
    }
  }
}

TEST(Orders, AFlowThatDoesNotDivergeHasEigenvaluesAndPositiveSusceptibilities) {
  const pb::Flow flow = Summary({.tprime = -0.2, .mu = Band::AtFilling(-0.2, 0.1).mu});
  EXPECT_EQ(flow.leading(), "none");
  EXPECT_FALSE(flow.has_instability());
  for (const auto& [order, chi] : flow.susceptibility()) EXPECT_GT(chi, 0) << order;
  const auto& lowest = flow.lowest();
  EXPECT_EQ(lowest.size(), 12);
  EXPECT_EQ(lowest.at("spin"), std::min(lowest.at("spin_0"), lowest.at("spin_pi")));
  EXPECT_LE(lowest.at("pairing"), lowest.at("pairing_B2"));
}

}  // namespace
}  // namespace frg
