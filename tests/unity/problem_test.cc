// The solver behind the daemon's two interfaces.
#include <numeric>

#include "google/protobuf/text_format.h"
#include "server/solver/unity/unity_space.h"
#include "server/trajectory/compute.h"
#include "server/trajectory/trajectory.h"
#include "tests/support/requests.h"
#include "tests/unity/solve.h"

namespace frg {
namespace {

absl::StatusOr<ProblemPtr> Resolved(const std::string& system, const std::string& fields) {
  pb::Parameters request;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(fields, &request));
  request.set_system(system);
  return ResolveOn(request, OrThrow(BuiltInSystem(system)));
}

StateSpacePtr SpaceOf(const Problem& problem) {
  return OrThrow(UnitySpaceOf(problem.Parameters(),
                              OrThrow(BuiltInSystem(problem.Parameters().system())),
                              {unity::kSolverVersion}));
}

Solution SolutionOf(const Problem& problem) {
  return OrThrow(problem.Solve(*problem.MakeTables(), {}));
}

std::vector<float> Expanded(const StateSpace& space, absl::Span<const float> frame) {
  std::vector<float> whole;
  space.Expand(frame, [&](auto piece) { whole.insert(whole.end(), piece.begin(), piece.end()); });
  return whole;
}

TEST(UnityProblem, FillsInDefaultsThatResolveToItself) {
  for (const auto& [name, text] : BuiltInSystems()) {
    SCOPED_TRACE(name);
    const ProblemPtr problem = OrThrow(Resolved(name, "u: 2 filling: 0.9"));
    pb::Parameters complete = problem->Parameters();
    EXPECT_EQ(complete.u(), 2);
    EXPECT_TRUE(complete.has_mu());
    EXPECT_EQ(complete.vstop(), 4 * problem->Bandwidth());
    EXPECT_NEAR(problem->Value("filling"), 0.9, 2e-5);
    complete.set_system("another name");
    EXPECT_EQ(OrThrow(ResolveOn(complete, OrThrow(BuiltInSystem(name))))->Key(), problem->Key());

    EXPECT_EQ(problem->DefaultKeep(), pb::TRAJECTORY);
    EXPECT_LT(problem->Memory(pb::TRAJECTORY), 1 << 30);
    EXPECT_LT(problem->Finer(kLightCheck, Purpose::kCheck)->Memory(pb::SUMMARY), 1 << 30);
    EXPECT_LT(problem->Finer(1, Purpose::kCheck)->Memory(pb::SUMMARY), size_t{2} << 30);
    EXPECT_EQ(problem->Finer(3, Purpose::kCheck), nullptr);
    const ProblemPtr check = problem->Finer(1, Purpose::kCheck);
    EXPECT_GT(check->Value("zoom"), 1);
    EXPECT_GE(check->Value("range") + 0.01, problem->Value("range") * 4 / 3);
    EXPECT_FALSE(complete.has_hop_range());
    EXPECT_EQ(OrThrow(ResolveOn(check->Parameters(), OrThrow(BuiltInSystem(name))))->Key(),
              check->Key());
    ProblemPtr previous = problem;
    for (const ProblemPtr& finer :
         {problem->Finer(1, Purpose::kAnswer), problem->Finer(2, Purpose::kAnswer)}) {
      ASSERT_NE(finer, nullptr);
      EXPECT_GT(finer->Value("mesh"), previous->Value("mesh"));
      EXPECT_GT(finer->Value("range"), previous->Value("range"));
      previous = finer;
    }
    EXPECT_EQ(problem->Finer(7, Purpose::kAnswer), nullptr);
  }
}

TEST(UnityProblem, MeshAndRangeGiveWayToEachOther) {
  EXPECT_EQ(OrThrow(Resolved("square", "mesh: 12"))->Value("range"), 2.83);
  EXPECT_EQ(OrThrow(Resolved("square", "range: 7"))->Value("mesh"), 30);
  EXPECT_THAT(OrThrow(Resolved("square", "mesh: [24, 18]"))->Parameters().mesh(),
              ElementsAre(24, 18));
  EXPECT_EQ(OrThrow(Resolved("nickelate", "range: 2"))->DefaultKeep(), pb::LAST);
}

TEST(UnityProblem, RefusesWhatDoesNotApply) {
  for (const auto& [fields, message] :
       {std::pair{"nk: 48", "no parameter 'nk' in the unity solver, which takes mu, filling, mesh"},
        {"values { key: 'zoom' value: 0 }", "zoom is 0, but must lie between 1 and 16"},
        {"dmu: 0", "no parameter 'dmu' in the unity solver"},
        {"mesh: [6, 6, 6]", "mesh is a list of 3, but must be one number"},
        {"mesh: 0", "mesh is 0x0, but must be positive"},
        {"filling: 4.5", "filling is 4.5, but must not lie in a flat band"},
        {"u: 1 values { key: 'u' value: 2 }", "u is given twice"},
        {"values { key: 'hund' value: 2 }", "the system has no parameter 'hund'"},
        {"regulator: 'soft'", "regulator is 'soft'"},
        {"mesh: 200 range: 4", "the state would have"}}) {
    EXPECT_THAT(MessageOf(Resolved("kagome", fields).status()), HasSubstr(message));
  }
}

TEST(UnityProblem, SummarisesTheOrder) {
  const pb::Flow summary =
      SolutionOf(*OrThrow(Resolved("triangular", "j: 1 mu: 1.6 mesh: 12 range: 1"))).summary;
  EXPECT_EQ(summary.leading(), "sc_d");
  EXPECT_EQ(summary.symmetry(), "C6v");
  EXPECT_NEAR(summary.lowest().at("pairing"), -36, 0.01);
  EXPECT_THAT(summary.instability().q(), ElementsAre(0, 0));
  EXPECT_EQ(summary.instability().degeneracy(), 2);
  EXPECT_EQ(summary.instability().representation(), "E2");
  EXPECT_EQ(summary.instability().parity(), "singlet");
  EXPECT_EQ(summary.instability().weights().at("s-s 1"), 1);
  EXPECT_FALSE(summary.instability().incommensurate());
  EXPECT_TRUE(SolutionOf(*OrThrow(Resolved("triangular", "u: 4 mu: 2 range: 1")))
                  .summary.instability()
                  .incommensurate());
  EXPECT_FALSE(SolutionOf(*OrThrow(Resolved("triangular", "u: 12 mu: 0.83 mesh: 12 range: 1")))
                   .summary.instability()
                   .incommensurate());
}

TEST(UnityProblem, TooStrongAnInteractionIsOutsideTheMethod) {
  TableCache tables(0);
  for (const char* fields : {"v1: 1.8 mesh: 6", "v1: 6 mesh: 6"}) {
    const absl::Status status = ComputeFlow(*OrThrow(Resolved("square", fields)), tables).status();
    EXPECT_EQ(FailureOf(status), pb::OUTSIDE_THE_METHOD);
    EXPECT_THAT(MessageOf(status), ::testing::HasSubstr("that is outside the method"));
  }
}

// A flow that ends at a scale takes the same steps as one that goes on, so it is the truth there.
TEST(UnityProblem, ACompactTrajectoryGivesTheCouplingsAtAnyScale) {
  TableCache tables(1 << 30);
  for (const auto& [system, fields, megabytes] :
       {std::tuple{"square", "tprime: -0.25 mu: -1", 5}, {"kagome", "u: 6", 50}}) {
    const ProblemPtr problem = OrThrow(Resolved(system, fields));
    const stored::Result result = OrThrow(ComputeFlow(*problem, tables));
    EXPECT_LT(result.ByteSizeLong(), megabytes << 20) << system;
    const StateSpacePtr space = SpaceOf(*problem);
    Trajectory trajectory(result.layout(), [&](int frame) { return result.frames(frame); });
    Floats frame(space->Size());
    for (double share : {0.3, 0.98}) {
      const double time = share * trajectory.stop();
      OrThrow(trajectory.VertexAt(time, absl::MakeSpan(frame)));
      const ProblemPtr shorter = OrThrow(Resolved(
          system,
          absl::StrCat(fields, " scale_min: ", Shortest(problem->StartScale() * std::exp(-time)))));
      const Floats truth = OrThrow(shorter->Solve(*tables.Get(*shorter), {})).last;
      EXPECT_LT(RelativeError(frame, truth), 1e-4);
    }
  }
}

TEST(UnitySpace, ExpandsFramesToTheCouplingsThatItsArraysDescribe) {
  const ProblemPtr problem = OrThrow(Resolved("honeycomb", "u: 3.6 mu: 1 mesh: 6 range: 1"));
  const Solution solution = SolutionOf(*problem);
  const StateSpacePtr space = SpaceOf(*problem);
  ASSERT_THAT(space->Form().shape, ElementsAre(3, 6, 6, 20, 20));
  const std::vector<float> whole = Expanded(*space, solution.last);
  ASSERT_EQ(whole.size(), 2 * 3 * 36 * 400);
  const auto squares = [](const auto& x) {
    return std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
  };
  EXPECT_NEAR(squares(whole) / 36 / squares(solution.last), 1, 1e-5);

  std::map<std::string, SmallArray> arrays;
  for (const auto& list : {space->Axes(), space->OrderArrays(solution.last, {})}) {
    arrays.insert(list.begin(), list.end());
  }
  for (const auto& [name, array] : arrays) {
    EXPECT_EQ(array.values.size(), std::accumulate(array.shape.begin(), array.shape.end(),
                                                   array.complex ? 2 : 1, std::multiplies()))
        << name;
  }
  EXPECT_THAT(arrays.at("zone").shape, ElementsAre(6, 2));
  EXPECT_THAT(arrays.at("bonds").shape, ElementsAre(20, 4));
  EXPECT_GT(arrays.at("gap").shape[0], 100);
  EXPECT_THAT(arrays.at("pattern").shape, ElementsAre(16 * 11, 6));
  ASSERT_THAT(arrays.at("eigenvector_q").values, ElementsAre(0, 0.5));

  using ByRows = Eigen::Matrix<std::complex<float>, 20, 20, Eigen::RowMajor>;
  const Eigen::MatrixXcd w =
      ByRows::Map(reinterpret_cast<const std::complex<float>*>(&whole[2UL * 400 * (36 + 3)]))
          .cast<Complex>();
  const Eigen::VectorXcd vector = Eigen::VectorXcd::Map(
      reinterpret_cast<const Complex*>(arrays.at("eigenvectors").values.data()), 20);
  EXPECT_LT((w * vector + 24 * vector).norm(), 0.01);
  EXPECT_NEAR(arrays.at("lowest/spin").values[3], -24, 0.01);
  const Named<double> observables = space->Observables(solution.last);
  EXPECT_THAT(observables[0], testing::Pair("max_coupling", testing::DoubleNear(24, 0.01)));
  EXPECT_THAT(observables[3],
              testing::Pair("eigenvalue/charge",
                            testing::DoubleNear(solution.summary.lowest().at("charge"), 1e-5)));
  EXPECT_EQ(Parsed(space->Legend({})[0].second)->id(), problem->Parameters().system_id());
}

TEST(UnitySpace, HasOneNameForFramesThatCompare) {
  const auto name = [](const std::string& fields) {
    return SpaceOf(*OrThrow(Resolved("square", fields)))->Name();
  };
  EXPECT_EQ(name("range: 2"), name("range: 2.1 u: 1 v1: 0.3 tprime: -0.2 mu: 1"));
  EXPECT_NE(name("range: 2"), name("range: 3"));
  EXPECT_THAT(name("range: 2"), testing::StartsWith("mesh 24, 13 bonds of system "));
}

TEST(UnitySpace, ServesSpinOrbitCouplingThreeDimensionsAndNoFermiSurface) {
  for (const auto& [system, fields, corners] : {std::tuple{"rashba", "mesh: 6", 4},
                                                {"cubic", "mesh: 6 u: 5", 4},
                                                {"kagome", "mesh: 6 range: 0.5 mu: -5", 6}}) {
    const ProblemPtr problem = OrThrow(Resolved(system, fields));
    const StateSpacePtr space = SpaceOf(*problem);
    EXPECT_EQ(space->Axes().back().second.shape[0], corners);
    for (const auto& [name, array] : space->OrderArrays(SolutionOf(*problem).last, {})) {
      EXPECT_TRUE(std::all_of(array.values.begin(), array.values.end(), [](double x) {
        return std::isfinite(x);
      })) << name;
    }
  }
}

}  // namespace
}  // namespace frg
