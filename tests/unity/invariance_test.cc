// What must change nothing, on seeded random systems.
#include <hwy/targets.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <Eigen/Eigenvalues>
#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "server/numerics/parallel.h"
#include "server/solver/unity/equation/responses.h"
#include "tests/unity/solve.h"

namespace frg::unity {
namespace {

struct Outcome {
  FlowResult flow;
  std::vector<std::vector<double>> spectra;  // by channel, over the whole mesh, ascending
  std::vector<double> susceptibilities;
};

Outcome OutcomeOf(const Parameters& parameters, bool use_symmetry = true) {
  Outcome outcome{Solve(parameters, {.use_symmetry = use_symmetry})};
  const Layout layout = OrThrow(LayoutOf(parameters, use_symmetry));
  const Floats state = layout.StateOf(outcome.flow.state);
  for (int channel = 0; channel < std::ssize(layout.channels()); ++channel) {
    std::vector<double>& spectrum = outcome.spectra.emplace_back();
    for (int i = 0; i < layout.mesh().size(); ++i) {
      const Eigen::MatrixXcd w = layout.Coupling(state, channel, layout.mesh().Point(i));
      const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(w, Eigen::EigenvaluesOnly);
      spectrum.insert(spectrum.end(), solver.eigenvalues().begin(), solver.eigenvalues().end());
    }
    std::sort(spectrum.begin(), spectrum.end());
  }
  const Responses responses(layout, parameters.start_scale());
  for (int i = 0; i < 2 * layout.mesh().size(); ++i) {
    outcome.susceptibilities.push_back(responses.Total(
        outcome.flow.state, responses.Observables()[i % 2], layout.mesh().Point(i / 2)));
  }
  return outcome;
}

void ExpectSameSpectrum(const std::vector<double>& a, const std::vector<double>& b) {
  ASSERT_EQ(a.size(), b.size());
  double error = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    error = std::max(error, std::abs(a[i] - b[i]) / (1 + std::abs(a[i])));
  }
  EXPECT_LT(error, 2e-3);
}

void ExpectSame(const Outcome& a, const Outcome& b) {
  EXPECT_EQ(a.flow.diverged, b.flow.diverged);
  EXPECT_NEAR(a.flow.final_scale / b.flow.final_scale, 1, 2e-3);
  for (size_t c = 0; c < a.spectra.size(); ++c) ExpectSameSpectrum(a.spectra[c], b.spectra[c]);
}

class UnityInvariance : public testing::TestWithParam<int> {
 protected:
  static Outcome Flow(const Sketch& sketch, Mesh mesh, double range, double unit = 1) {
    Parameters parameters = At(sketch.Build(), {}, 0.2 * unit, 6, range);
    parameters.mesh = mesh;
    parameters.vstop = 12 * unit;
    parameters.scale_min = 0.02 * unit;
    parameters.accuracy = 2e-3;
    return OutcomeOf(parameters);
  }

  Outcome Flow(const Sketch& sketch) const { return Flow(sketch, mesh_, kRange); }

  // Applies `change` to the bond of each term.
  template <typename Change>
  Sketch Changed(const Change& change) const {
    Sketch changed = sketch_;
    for (auto* terms : {&changed.hoppings, &changed.interactions}) {
      for (Sketch::Term& term : *terms) change(term.bond);
    }
    return changed;
  }

  static constexpr double kRange = 1.15;
  Sketch sketch_ = Sketch::Random(GetParam(), GetParam() % 3 == 0 ? 1 : 2, 2, GetParam() % 2 == 0);
  Mesh mesh_ = Mesh::Even(sketch_.dimension, 10);
};

TEST_P(UnityInvariance, MovingAnOrbitalByALatticeVector) {
  const Cell shift{{-2, sketch_.dimension - 1, 0}};
  Sketch moved = Changed([&](Bond& bond) {
    if (bond.from == 1) bond.cell = bond.cell + shift;
    if (bond.to == 1) bond.cell = bond.cell - shift;
  });
  moved.positions[1] += shift.vector();
  ExpectSame(Flow(moved), Flow(sketch_));
}

TEST_P(UnityInvariance, MovingTheOriginAcrossAnOrbital) {
  Sketch moved = sketch_;
  for (Eigen::Vector3d& position : moved.positions) {
    position -= (sketch_.positions[0] + sketch_.positions[1]) / 2;
  }
  ExpectSame(Flow(moved), Flow(sketch_));
}

TEST_P(UnityInvariance, ReorderingAndRephasingOrbitals) {
  Sketch other = Changed([](Bond& bond) { bond = {1 - bond.from, 1 - bond.to, bond.cell}; });
  std::swap(other.positions[0], other.positions[1]);
  for (auto& [axis, bond, value] : other.hoppings) {
    value *= PhaseFactor(0.137 * (bond.from - bond.to));
  }
  const Outcome changed = Flow(other);
  const Outcome original = Flow(sketch_);
  ExpectSame(changed, original);
  EXPECT_EQ(changed.flow.leading(), original.flow.leading());
  EXPECT_EQ(changed.flow.time_reversal, GetParam() % 2 == 0);
}

// The loops are exact along the first vector and approximate across it.
TEST_P(UnityInvariance, SwappingLatticeVectors) {
  const int last = sketch_.dimension - 1;
  Sketch swapped = Changed([&](Bond& bond) { std::swap(bond.cell[0], bond.cell[last]); });
  swapped.vectors.col(0).swap(swapped.vectors.col(last));
  for (Eigen::Vector3d& position : swapped.positions) std::swap(position[0], position[last]);
  ExpectSame(Flow(swapped), Flow(sketch_));
}

TEST_P(UnityInvariance, DoublingTheCell) {
  Sketch doubled{sketch_.dimension, sketch_.vectors};
  doubled.vectors.col(0) *= 2;
  for (int copy = 0; copy < 2; ++copy) {
    for (Eigen::Vector3d position : sketch_.positions) {
      position[0] = (position[0] + copy) / 2;
      doubled.positions.push_back(position);
    }
    for (const auto list : {&Sketch::hoppings, &Sketch::interactions}) {
      for (Sketch::Term term : sketch_.*list) {
        const int end = copy + term.bond.cell[0];
        term.bond = {term.bond.from + 2 * copy,
                     term.bond.to + 2 * (end % 2),
                     {{end / 2, term.bond.cell[1], 0}}};
        (doubled.*list).push_back(term);
      }
    }
  }
  const auto unit = [](const Sketch& sketch) {
    return OrThrow(sketch.Build()->Evaluate({})).lattice.Unit();
  };
  Mesh halved = mesh_;
  halved.points[0] /= 2;
  ExpectSame(Flow(doubled, halved, (kRange + 0.01) * unit(sketch_) / unit(doubled) - 0.01),
             Flow(sketch_));
}

TEST_P(UnityInvariance, MultiplyingAllEnergies) {
  Sketch scaled = sketch_;
  for (auto* terms : {&scaled.hoppings, &scaled.interactions}) {
    for (Sketch::Term& term : *terms) term.value *= 1000;
  }
  const FlowResult large = Flow(scaled, mesh_, kRange, 1000).flow;
  FlowResult small = Flow(sketch_).flow;
  EXPECT_NEAR(large.final_scale / small.final_scale, 1000, 0.02);
  EXPECT_EQ(large.evaluations, small.evaluations);
  for (float& x : small.state) x *= 1000;
  EXPECT_LT(RelativeError(large.state, small.state), 2e-5);
}

TEST_P(UnityInvariance, SpinOrbitFormWithoutIt) {
  Sketch spinful = sketch_;
  spinful.hoppings.push_back({"z", {0, 0, {}}, 0});
  const Outcome plain = Flow(sketch_);
  const Outcome with_spin = Flow(spinful);
  EXPECT_NEAR(with_spin.flow.final_scale / plain.flow.final_scale, 1, 2e-3);
  EXPECT_EQ(with_spin.flow.leading(), plain.flow.leading());
  EXPECT_NEAR(with_spin.flow.lowest[0], plain.flow.lowest[0],
              2e-3 * std::abs(plain.flow.lowest[0]));
  std::vector<double> expected = plain.spectra[2];
  for (int axis = 0; axis < 3; ++axis) {
    expected.insert(expected.end(), plain.spectra[1].begin(), plain.spectra[1].end());
  }
  std::sort(expected.begin(), expected.end());
  ExpectSameSpectrum(with_spin.spectra[1], expected);
  EXPECT_LT(RelativeError(with_spin.susceptibilities, plain.susceptibilities), 2e-3);
}

INSTANTIATE_TEST_SUITE_P(Seed, UnityInvariance, testing::Range(1, 5));

TEST(UnitySymmetry, TurningItOffChangesNothing) {
  const std::string stretched = absl::StrReplaceAll(
      std::string(BuiltInSystems().at("square")),
      {{"interaction = [",
        R"(interaction = [{ kind = "exchange", between = ["s", "s"], cell = [1, 0], value = 0.5 },)"}});
  Parameters uneven = At("square", {{"tprime", -0.2}}, -0.8, 6, 1);
  uneven.mesh.points[1] = 8;
  for (Parameters parameters :
       {At("kagome", {{"u", 4}, {"v1", 1}}, 0, 6, 0.9), At("honeycomb", {{"j", 1}}, 1, 6, 1),
        At("emery", {}, 1.38, 6, 0.8), At("nickelate", {}, 0, 5, 1), At("rashba", {}, -0.3, 6, 1),
        At("cubic", {{"u", 5}}, 0, 6, 1), At(Parsed(kTriangularSp), {}, 0, 6, 1),
        At(Parsed(kTriangularSp), {{"extra", 1}}, 0, 6, 0), At(Parsed(stretched), {}, 0, 6, 1),
        uneven}) {
    parameters.scale_min = parameters.start_scale() / 30;
    parameters.accuracy = 2e-3;
    const Outcome with = OutcomeOf(parameters);
    const Outcome without = OutcomeOf(parameters, /*use_symmetry=*/false);
    ExpectSame(with, without);
    EXPECT_LT(RelativeError(with.susceptibilities, without.susceptibilities), 2e-3);
  }
}

// At this scale the rule is graded, and along one vector the chain has many modes.
TEST(UnityLowScales, DoNotDependOnTheDirectionOfTheLines) {
  const auto scale = [](const std::string& far, const std::string& other) {
    Parameters parameters = At(Parsed(absl::StrCat(R"(lattice = [[1, 0], [0, 1]]
      orbitals = { a = [0, 0], b = [0, 0] }
      interaction = [{ kind = "hubbard", value = -0.55 }]
      hopping = [
        { between = ["a", "a"], neighbour = 1, value = -1 },
        { between = ["b", "b"], neighbour = 1, value = 0.7 },
        { between = ["b", "b"], cell = )",
                                                   far, R"(, value = 0.1 },
        { between = ["a", "b"], cell = )",
                                                   other, ", value = 0.4 }]")),
                               {}, -0.9, 6, 0);
    parameters.scale_min = 1e-5;
    return Solve(parameters).final_scale;
  };
  const double along = scale("[4, 0]", "[0, 1]");
  EXPECT_THAT(along, testing::AllOf(testing::Gt(2e-5), testing::Lt(3e-3)));
  EXPECT_NEAR(scale("[0, 4]", "[1, 0]") / along, 1, 0.01);
}

TEST(UnityKernels, AgreeOnEveryInstructionSet) {
  const absl::Cleanup restore = [] { hwy::SetSupportedTargetsForTest(0); };
  for (Parameters parameters :
       {At("kagome", {}, 0, 6, 0.5), At(Sketch::Random(1, 2, 2, false).Build(), {}, 0, 6, 0.9)}) {
    parameters.scale_min = 0.1;
    hwy::SetSupportedTargetsForTest(0);
    const FlowResult best = Solve(parameters);
    for (int64_t target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      EXPECT_LT(RelativeError(Solve(parameters).state, best.state), 1e-4)
          << hwy::TargetName(target);
    }
  }
}

TEST(UnityThreads, TheirNumberChangesNoBit) {
  Parameters parameters = At("kagome", {{"u", 3}, {"v1", 1.5}}, 0, 18, 1);
  const tbb::global_control most(tbb::global_control::max_allowed_parallelism, 4);
  const FlowResult one = tbb::task_arena(1).execute([&] { return Solve(parameters); });
  const FlowResult four = tbb::task_arena(4).execute([&] { return Solve(parameters); });
  EXPECT_EQ(one.knots, four.knots);
  EXPECT_TRUE(one.state == four.state);
}

TEST(UnityThreads, AllPollTheStopOfTheirCaller) {
  const tbb::global_control most(tbb::global_control::max_allowed_parallelism, 4);
  tbb::task_arena(4).execute([] {
    StopCondition condition(absl::OkStatus);
    const StopCondition::Scope scope(&condition);
    ParallelFor(100'000, kCyclesWorthSharing,
                [&](int) { ASSERT_EQ(StopCondition::Current(), &condition); });
  });
}

}  // namespace
}  // namespace frg::unity
