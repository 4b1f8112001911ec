// Small systems whose files invite a wrong answer, each with the right one.
#include "google/protobuf/text_format.h"
#include "server/solver/unity/equation/responses.h"
#include "server/solver/unity/unity_space.h"
#include "server/trajectory/compute.h"
#include "server/trajectory/course.h"
#include "tests/support/requests.h"
#include "tests/unity/solve.h"

namespace frg {
namespace {

// A built-in one, or one of tests/data/systems.
System::Pointer CaseNamed(const std::string& name) {
  if (BuiltInSystems().contains(name)) return OrThrow(BuiltInSystem(name));
  return Parsed(Contents(FRG_SOURCE_DIR "/tests/data/systems/" + name + ".toml"));
}

ProblemPtr Case(const std::string& name, const std::string& fields,
                const ParameterValues& values = {}) {
  pb::Parameters request;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(fields, &request));
  request.mutable_values()->insert(values.begin(), values.end());
  return OrThrow(ResolveOn(request, CaseNamed(name)));
}

pb::Flow Answer(const ProblemPtr& problem, pb::Check check = pb::UNCHECKED) {
  TableCache tables(0);
  Course course({problem, pb::SUMMARY}, check, [](const Course::Step&) { return true; });
  std::vector<pb::Flow> flows;
  while (!course.done()) {
    flows.push_back(OrThrow(ComputeFlow(*course.next().problem, tables, {pb::SUMMARY})).summary());
    course.Record(flows.back(), std::ssize(flows));
  }
  course.Conclude(flows[0]);
  return flows[0];
}

std::map<std::string, SmallArray> ArraysOf(const std::string& name, const Problem& problem) {
  const StateSpacePtr space =
      OrThrow(UnitySpaceOf(problem.Parameters(), CaseNamed(name), {unity::kSolverVersion}));
  const Named<SmallArray> arrays =
      space->OrderArrays(OrThrow(problem.Solve(*problem.MakeTables(), {})).last, {});
  return {arrays.begin(), arrays.end()};
}

TEST(UnityCases, ADWaveIsOneInAnyCellAndBesideAnyFarBand) {
  const pb::Flow plain = Answer(Case("square", "tprime: -0.25 mu: -1 range: 2"));
  ASSERT_EQ(plain.leading(), "sc_d");
  for (const ProblemPtr& problem :
       {Case("square2x1", "mu: -1 range: 2"), Case("square1x2", "mu: -1 range: 2"),
        Case("square_far", "mu: -1 range: 2"),
        Case("stretched", "mu: -1 hop_range: 2", {{"b", 100}})}) {
    const pb::Flow flow = Answer(problem);
    EXPECT_EQ(flow.leading(), "sc_d") << problem->Key();
    EXPECT_EQ(flow.instability().representation(), "B1");
    EXPECT_NEAR(flow.final_scale() / plain.final_scale(), 1, 0.005);
  }
  EXPECT_EQ(Answer(Case("square2x1", "mu: -1 range: 2", {{"w", 0.05}})).leading(), "sc_d");
}

// From a square lattice to coupled chains, where s and d have one symmetry.
TEST(UnityCases, ADWaveKeepsItsNameUnderStrain) {
  for (double ty : {0.99, 0.9, 0.75, 0.6}) {
    const System::Pointer system = Parsed(absl::StrCat(
        R"(lattice = [[1, 0], [0, 1]]
        orbitals = { s = [0, 0] }
        interaction = [{ kind = "hubbard", value = 1 }, { kind = "exchange", neighbour = 1, value = 1 }]
        hopping = [{ between = ["s", "s"], cell = [1, 0], value = -1 },
                   { between = ["s", "s"], cell = [0, 1], value = )",
        -ty, " }]"));
    EXPECT_EQ(unity::Solve(unity::At(system, {}, -1.4, 12, 1)).leading(), "sc_d") << ty;
  }
}

TEST(UnityCases, DefaultsFollowTheHoppingsAtTheFermiLevel) {
  const auto defaults = [](const std::string& name, const ParameterValues& values = {}) {
    const unity::Parameters p = OrThrow(unity::Parameters::Defaults(CaseNamed(name), values));
    return std::tuple(p.vstop, p.scale_min, p.hop_range.value_or(p.range));
  };
  EXPECT_EQ(defaults("square_far"), defaults("square"));
  EXPECT_EQ(defaults("square2x1"), defaults("square"));
  EXPECT_EQ(defaults("cubic_far"), defaults("cubic"));
  for (double b : {0.01, 1.3, 10.0})
    EXPECT_EQ(defaults("stretched", {{"b", b}}), defaults("square"));
  EXPECT_EQ(std::get<0>(defaults("square", {{"t", 1000}, {"u", 3000}})), 32'000);

  const pb::Flow far = Answer(Case("cubic_far", ""));
  EXPECT_EQ(far.leading(), "af");
  EXPECT_NEAR(far.final_scale(), 0.264, 0.003);
  const ProblemPtr stretched = Case("stretched", "", {{"b", 10}});
  EXPECT_EQ(OrThrow(ResolveOn(stretched->Parameters(), CaseNamed("stretched")))->Key(),
            stretched->Key());
}

TEST(UnityCases, TheDefaultRangeGivesWayToTheLimits) {
  // Bonds along the first vector span so many cells that the usual range needs too fine a mesh.
  const System::Pointer skew = Parsed(R"(lattice = [[1, 0, 0], [0, 1, 0], [13, 13, 1]]
    orbitals = { s = [0, 0, 0] }
    hopping = [{ neighbour = 1, value = -1 }]
    interaction = [{ kind = "hubbard", value = 4 }])");
  pb::Parameters usual;
  usual.set_range(1.41);
  EXPECT_THAT(MessageOf(ResolveOn(usual, skew).status()), HasSubstr("at most 40000 points"));
  EXPECT_LT(OrThrow(ResolveOn({}, skew))->Value("range"), 1.41);
}

pb::Flow AnswerFor(const std::string& text, const std::string& fields) {
  pb::Parameters request;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(fields, &request));
  return Answer(OrThrow(ResolveOn(request, Parsed(text))));
}

TEST(UnityCases, NeelOrderIsSoInLayersAndInLatticesThatNothingLinks) {
  const auto hoppings = [](const std::vector<std::string>& terms) {
    std::string text = R"(
      interaction = [{ kind = "hubbard", value = 4 }]
      hopping = [)";
    for (const std::string& term : terms) {
      absl::StrAppend(&text, R"({ value = -1, between = [")", term.substr(0, 1), R"(", ")",
                      term.substr(1, 1), R"("], cell = [)", term.substr(2), "] },");
    }
    return text + "]";
  };
  for (const std::string& text :
       {"lattice = [[1, 0, 0], [0, 1, 0], [0.5, 0.5, 1.7]]\norbitals = { a = [0, 0, 0] }" +
            hoppings({"aa1,0,0", "aa0,1,0"}),
        "lattice = [[1, 0], [0, 1.732]]\norbitals = { a = [0, 0], b = [0.5, 0.5] }" +
            hoppings({"aa1,0", "bb1,0"}),
        "lattice = [[1, 0], [0, 1]]\norbitals = { a = [0, 0], b = [0.5, 0.5] }" +
            hoppings({"aa1,0", "aa0,1", "bb1,0", "bb0,1"}),
        // A bilayer, whose layers are p and s, and q and r.
        "lattice = [[2, 0], [0, 1]]\norbitals = { p = [0, 0], q = [0, 0], r = [0.5, 0], s = [0.5, "
        "0] }" +
            hoppings({"pq0,0", "rs0,0", "ps0,0", "sp1,0", "qr0,0", "rq1,0", "pp0,1", "qq0,1",
                      "rr0,1", "ss0,1"})}) {
    EXPECT_EQ(AnswerFor(text, "mesh: 6 hop_range: 1").leading(), "af") << text;
  }
}

TEST(UnityCases, APhaseFromCellToCellChangesNoName) {
  for (const char* along_x : {"value = -1", "value = 1", "imaginary = -1"}) {
    const auto with = [&](double u, double j) {
      return absl::StrCat(R"(lattice = [[1, 0], [0, 1]]
        orbitals = { s = [0, 0] }
        hopping = [{ between = ["s", "s"], cell = [0, 1], value = -1 }, { between = ["s", "s"], cell = [1, 0], )",
                          along_x, R"( }]
        interaction = [{ kind = "hubbard", value = )",
                          u, R"( }, { kind = "exchange", neighbour = 1, value = )", j, " }]");
    };
    const pb::Flow pairs = AnswerFor(with(1, 1), "mu: -1.4 mesh: 12 range: 1");
    EXPECT_EQ(pairs.leading(), "sc_d") << along_x;
    const pb::Flow spins = AnswerFor(with(3, 0), "mesh: 12 range: 1");
    EXPECT_EQ(spins.instability().group(), "C4v") << along_x;
  }
}

TEST(UnityCases, AFarOrbitalsOwnInteractionDoesNotWidenTheBands) {
  const auto defaults = [](double u) {
    return OrThrow(unity::Parameters::Defaults(Parsed(absl::StrCat(R"(lattice = [[1, 0], [0, 1]]
      orbitals = { s = [0, 0], far = [0, 0] }
      hopping = [{ between = ["s", "s"], neighbour = 1, value = -1 }, { between = ["far", "far"], value = 100 }]
      interaction = [{ kind = "hubbard", orbitals = ["far"], value = )",
                                                                   u, " }]"))));
  };
  EXPECT_EQ(defaults(20).energy_unit(), 8);
  EXPECT_EQ(defaults(40).Check(), absl::OkStatus());
}

TEST(UnityCases, TheLadderOfResolutionsEndsAtTheLongestRange) {
  EXPECT_NE(Case("chain", "range: 20")->Finer(2, Purpose::kAnswer), nullptr);
  EXPECT_EQ(Case("chain", "range: 20")->Finer(4, Purpose::kAnswer), nullptr);
}

TEST(UnityCases, ATieGoesToTheSymmetricPoint) {
  const pb::Flow flow = Answer(Case("chains", "mu: 0.7"));
  EXPECT_EQ(flow.leading(), "sc_s");
  EXPECT_THAT(flow.instability().q(), ElementsAre(0, 0));
}

TEST(UnityCases, AMixtureOfSingletAndTripletIsOnePhase) {
  std::set<std::string> parities;
  for (const auto& [filling, phi, field] :
       {std::tuple{1.18, 0.298, 0.0}, {1.19, 0.296, 0.0}, {1.19, 0.296, 1e-4}}) {
    const pb::Flow flow = Answer(
        Case("wse2", absl::StrCat("u: 4 mesh: 12 range: 1 scale_min: 0.004 filling: ", filling),
             {{"v", 1}, {"phi", phi}, {"hx", field}}));
    const pb::Instability& found = flow.instability();
    EXPECT_EQ(flow.leading(), "sc_d");
    EXPECT_EQ(found.representation(), "E2");
    EXPECT_EQ(found.title(), "mixed d-wave singlet and p-wave triplet superconductor, a doublet");
    EXPECT_THAT(found.remarks(), ElementsAre(HasSubstr("% singlet"), HasSubstr("along z")));
    parities.insert(found.parity());
  }
  EXPECT_EQ(parities.size(), 2);
}

TEST(UnityCases, SpinOrbitCouplingGivesChiByAxis) {
  const auto arrays = ArraysOf(
      "wse2", *Case("wse2", "u: 0 mesh: 18 range: 1 scale_min: 0.5", {{"phi", 0.5235988}}));
  for (const int corner : {6 * 18 + 12, 12 * 18 + 6}) {
    EXPECT_NEAR(arrays.at("chi/spin_z").values[corner], 0.10474, 1e-4);
    EXPECT_NEAR(arrays.at("chi/spin_x").values[corner], 0.11489, 1e-4);
    EXPECT_NEAR(arrays.at("chi/spin").values[corner], 0.11152, 1e-4);
  }
}

// Symmetry fills in most of the zone, and must turn the spins' axes as it does so.
TEST(UnityCases, ChiByAxisIsTheSameWithoutSymmetry) {
  unity::Parameters parameters = unity::At("rashba", {{"alpha", 0.5}}, -0.6, 6, 1);
  parameters.scale_min = 0.3;
  std::array<std::vector<double>, 2> chi;
  for (const bool use_symmetry : {false, true}) {
    const unity::Layout layout = OrThrow(LayoutOf(parameters, use_symmetry));
    const unity::Responses responses(layout, parameters.start_scale());
    const Floats frame = Solve(parameters, {.use_symmetry = use_symmetry}).state;
    for (const unity::Observable& observable : responses.Observables()) {
      for (int i = 0; i < layout.mesh().size(); ++i) {
        chi.at(use_symmetry ? 1 : 0)
            .push_back(responses.Total(frame, observable, layout.mesh().Point(i)));
      }
    }
  }
  EXPECT_LT(RelativeError(chi[1], chi[0]), 1e-4);
  EXPECT_GT(std::abs(chi[0][2 * 36 + 1] / chi[0][3 * 36 + 1] - 1), 0.005);
}

TEST(UnityCases, AHalfFullFlatBandIsAFerrimagnet) {
  for (const char* level : {"mu: 0", "filling: 3"}) {
    const pb::Flow flow =
        Answer(Case("lieb", absl::StrCat("u: 1 mesh: 16 range: 1.5 ", level), {{"tp", 0}}));
    EXPECT_EQ(flow.leading(), "ferrimagnet");
    EXPECT_NEAR(flow.filling(), 3, 1e-4);
  }
}

TEST(UnityCases, AnAltermagnetNeedsSplitBandsAndPeaksBeyondTheFirstZone) {
  const auto at = [](double tp, double anisotropy) {
    return Case("altermagnet", "filling: 2 mesh: 16 range: 1.5", {{"tp", tp}, {"dl", anisotropy}});
  };
  EXPECT_EQ(Answer(at(0.3, 0.9)).leading(), "altermagnet");
  EXPECT_EQ(Answer(at(0.1, 0.2)).leading(), "altermagnet");
  EXPECT_EQ(Answer(at(0.1, 1e-4)).leading(), "af");
  const auto arrays = ArraysOf("altermagnet", *at(0.3, 0.9));
  EXPECT_GT(std::ranges::max(arrays.at("chi_on_path/spin").values),
            3 * std::ranges::max(arrays.at("chi/spin").values));
}

TEST(UnityCases, ThePathReachesTheHoneycombMagnetsPeak) {
  const auto arrays = ArraysOf("honeycomb", *Case("honeycomb", "u: 4.2 mesh: 12 range: 1"));
  EXPECT_GT(std::ranges::max(arrays.at("chi_on_path/spin").values),
            2 * std::ranges::max(arrays.at("chi/spin").values));
}

TEST(UnityCases, ALaddersGapChangesSignBetweenItsBands) {
  const pb::Flow repulsive =
      Answer(Case("ladder", "filling: 1.8 u: 3 mesh: 120 range: 10 vstop: 200"));
  EXPECT_THAT(repulsive.instability().title(), HasSubstr("s+- singlet"));
  EXPECT_THAT(repulsive.instability().title(), HasSubstr("between the bands"));
  EXPECT_EQ(Answer(Case("ladder", "filling: 1.5 u: -2")).instability().title(),
            "s-wave singlet superconductor");
}

// The wave grows like a power, so a larger vstop is reached far later. A true divergence moves
// little.
TEST(UnityCases, ADopedChainHasAWaveAtTwiceTheFermiMomentumAndNoTransition) {
  for (double filling : {0.5, 0.7, 0.8}) {
    const pb::Flow flow = Answer(Case("chain", absl::StrCat("u: 4 filling: ", filling)));
    EXPECT_EQ(flow.leading(), "sdw");
    EXPECT_THAT(flow.instability().remarks(), ElementsAre(HasSubstr("Luttinger liquid")));
  }
  EXPECT_EQ(Answer(Case("chain", "u: 4 filling: 1")).leading(), "af");
  EXPECT_FALSE(
      Answer(Case("chain", "u: 4 filling: 0.5 vstop: 256 range: 40 mesh: 400")).diverged());
}

TEST(UnityCases, TheCheckNoticesAScaleThatFallsWithTheRange) {
  EXPECT_EQ(Answer(Case("triangular", "u: 5.389 mu: 2.03"), pb::CHECKED).leading(), kUnresolved);
  // Range 8 gives 0.0182.
  const pb::Flow flow = Answer(Case("square", "tprime: -0.45 mu: -1.8"), pb::CHECKED);
  EXPECT_EQ(flow.leading(), "fm");
  EXPECT_GT(flow.spread(), 1 - 0.0182 / flow.final_scale());
}

}  // namespace
}  // namespace frg
