// Against a separate solver's flows, and closed forms.
#include <Eigen/Eigenvalues>
#include <numbers>

#include "server/numerics/find_root.h"
#include "server/solver/unity/equation/responses.h"
#include "server/solver/unity/request.h"
#include "tests/unity/solve.h"

namespace frg::unity {
namespace {

class UnityReference : public testing::TestWithParam<int> {};

TEST_P(UnityReference, MatchesScaleOrderAndEigenvalues) {
  const CsvRow row = ReferenceRows("unity.csv").at(GetParam());
  ParameterValues values;
  for (const auto& setting : absl::StrSplit(row.at("set"), ' ')) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(setting, '=');
    values[parts.first] = std::stod(parts.second);
  }
  Parameters parameters = At(row.at("system"), values, Number(row, "mu"), std::stoi(row.at("mesh")),
                             Number(row, "range"));
  parameters.regulator = OrThrow(RegulatorNamed(row.at("regulator")));
  parameters.vstop = Number(row, "vstop");
  parameters.scale_min = Number(row, "scale_min");
  const FlowResult flow = Solve(parameters);
  const Layout layout = OrThrow(LayoutOf(parameters));

  EXPECT_EQ(layout.bonds().size(), Number(row, "bonds"));
  ASSERT_EQ(flow.diverged, row.at("diverged") == "1");
  EXPECT_NEAR(flow.final_scale / Number(row, "final_scale"), 1, 0.01);
  for (size_t channel = 0; channel < layout.channels().size(); ++channel) {
    const double expected = Number(row, layout.channels()[channel].name);
    EXPECT_NEAR(flow.lowest[channel], expected, 0.02 * std::abs(expected) + 0.02);
  }
  if (!flow.diverged) return;
  const Order& order = flow.orders.at(0);
  EXPECT_EQ(layout.channels()[order.channel].name, row.at("channel"));
  EXPECT_EQ(order.degeneracy(), Number(row, "degeneracy"));
  EXPECT_EQ(SummaryOf(flow, *parameters.system).instability().parity(), row.at("parity"));
  Eigen::Vector3d q = Eigen::Vector3d::Zero();
  int direction = 0;
  for (const auto& component : absl::StrSplit(row.at("q"), ' ')) {
    q[direction++] = std::stod(std::string(component));
  }
  EXPECT_EQ(order.q, layout.stars()[layout.StarOf(Cell::Nearest(Number(row, "mesh") * q))].q);
}

INSTANTIATE_TEST_SUITE_P(Row, UnityReference, testing::Range(0, 21));

// G(x), whose derivative times x is the regulator's g.
double IntegratedRegulator(Regulator regulator, double x) {
  const double size = std::abs(x);
  if (regulator == Regulator::kTemperature) return std::tanh(x / 2) / 2;
  if (regulator == Regulator::kSharp) return std::atan(x) / std::numbers::pi;
  return x * (2 * size + 1) / (4 * (size + 1) * (size + 1));
}

// The integral of G(energy / scale) / energy over the square lattice's band, from its density of
// states K(sqrt(1 - e^2 / 16)) / (2 pi^2). Nodes crowd towards mu and the van Hove point.
double Bubble(Regulator regulator, double mu, double scale) {
  const std::array<double, 4> edges = {-4, std::min(mu, 0.0), std::max(mu, 0.0), 4};
  double sum = 0;
  for (int piece = 0; piece < 3; ++piece) {
    const double width = edges[piece + 1] - edges[piece];
    constexpr double kStep = 0.05;
    for (int i = -450; width > 0 && i <= 450; ++i) {
      const double t = 1 / (1 + std::exp(-i * kStep));
      const double energy = edges[piece] + width * t;
      // K = pi / (2 AGM(1, |e| / 4))
      double a = 1;
      double b = std::abs(energy) / 4;
      for (int step = 0; step < 10; ++step) a = (a + std::exchange(b, std::sqrt(a * b))) / 2;
      const double density = 1 / (4 * std::numbers::pi * a);
      sum += kStep * width * t * (1 - t) * density *
             IntegratedRegulator(regulator, (energy - mu) / scale) / (energy - mu);
    }
  }
  return sum;
}

// Alone, a channel's on-site coupling at a perfectly nested q is -|U| / (1 - |U| bubble).
TEST(UnityLadders, DivergeWhereTheClosedFormsDo) {
  struct Case {
    double u, mu;
    const char* order;
  };
  for (Regulator regulator : {Regulator::kTemperature, Regulator::kSharp, Regulator::kOmega}) {
    // The last two stop near 1e-5 of the bandwidth.
    for (const auto& [u, mu, order] :
         {Case{2, 0, "af"}, {-3, -1.3, "sc_s"}, {0.3, 0, "af"}, {-0.75, -1.3, "sc_s"}}) {
      Parameters parameters = At("square", {{"u", u}}, mu, 12, 1);
      parameters.regulator = regulator;
      parameters.scale_min = 1e-5;
      const FlowResult flow = Solve(parameters, {.share_entries = false});
      const double l = FindRoot(0, 13, 1e-6, [&, u = u, mu = mu](double at) {
        return Bubble(regulator, mu, std::exp(-at)) - 1 / std::abs(u) + 1 / parameters.vstop;
      });
      EXPECT_NEAR(flow.final_scale / std::exp(-l), 1, 0.01) << RegulatorName(regulator) << " " << u;
      EXPECT_EQ(flow.leading(), order);
    }
  }
}

// Alone, the spin and charge channels give the random-phase approximation.
TEST(UnityLadders, GiveTheSusceptibilitiesOfTheClosedForms) {
  Parameters parameters = At("square", {{"u", 1.5}, {"t", 0.5}, {"v1", 0.05}}, 0, 12, 0);
  parameters.scale_min = 0.4;
  const FlowResult flow = Solve(parameters, {.share_entries = false});
  const Layout layout = OrThrow(LayoutOf(parameters));
  const Responses responses(layout, parameters.start_scale());
  ASSERT_FALSE(flow.diverged);
  const double bubble = 2 * Bubble(parameters.regulator, 0, 0.8);
  EXPECT_NEAR(
      responses.Total(flow.state, {"spin", 0}, {{6, 6}}) / (0.5 * bubble / (1 - 1.5 * bubble)), 1,
      2e-3);
  EXPECT_NEAR(responses.Total(flow.state, {"charge", 1}, {{6, 6}}) /
                  (2 * bubble / (1 + (1.5 - 0.4) * bubble)),
              1, 2e-3);
}

// Without an interaction chi is Lindhard's sum, here over a plain mesh.
TEST(UnityLadders, GiveLindhardsSusceptibilityBetweenAtoms) {
  Sketch complex = Sketch::Random(1, 2, 2, false);
  complex.interactions.clear();
  for (Parameters parameters :
       {At("kagome", {{"u", 0}}, 0.3, 6, 0), At(complex.Build(), {}, 0.3, 6, 0)}) {
    const double temperature = parameters.scale_min = 0.5;
    const FlowResult flow = Solve(parameters);
    const Layout layout = OrThrow(LayoutOf(parameters));
    const Model model = OrThrow(parameters.system->Evaluate({}));
    const int n = model.lattice.size();
    const Mesh fine = Mesh::Even(2, 24);
    for (Cell point : {Cell{{1, 2}}, Cell{{4, 1}}, Cell{{5, 3}}}) {
      Eigen::MatrixXcd expected = Eigen::MatrixXcd::Zero(n, n);
      for (int i = 0; i < fine.size(); ++i) {
        using Solver = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd>;
        const Solver hole(model.Hamiltonian(fine.Fraction(fine.Point(i))));
        const Solver particle(
            model.Hamiltonian(fine.Fraction(fine.Point(i)) + layout.mesh().Fraction(point)));
        for (int bands = 0; bands < n * n; ++bands) {
          const double a = particle.eigenvalues()[bands / n] - parameters.mu + 1e-7;
          const double b = hole.eigenvalues()[bands % n] - parameters.mu;
          const Eigen::VectorXcd density = particle.eigenvectors().col(bands / n).cwiseProduct(
              hole.eigenvectors().col(bands % n).conjugate());
          const double quotient =
              (std::tanh(a / (2 * temperature)) - std::tanh(b / (2 * temperature))) / (a - b);
          expected += quotient / fine.size() * density * density.adjoint();
        }
      }
      EXPECT_TRUE(Responses(layout, parameters.start_scale())
                      .ByAtom(flow.state, {"charge", 1}, point)
                      .isApprox(expected, 1e-3));
    }
  }
}

TEST(UnityLadders, AHigherAccuracyComesCloser) {
  Parameters parameters = At("square", {{"u", -1}}, -1.3, 12, 1);
  const double l = FindRoot(0, 13, 1e-8, [&](double at) {
    return Bubble(parameters.regulator, -1.3, std::exp(-at)) - 1 + 1 / parameters.vstop;
  });
  parameters.scale_min = 1e-4;
  for (double accuracy : {0.1, 1e-3, 1e-4}) {
    parameters.accuracy = accuracy;
    EXPECT_NEAR(Solve(parameters, {.share_entries = false}).final_scale / std::exp(-l), 1,
                accuracy);
  }
}

}  // namespace
}  // namespace frg::unity
