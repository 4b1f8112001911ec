// The file format, its mistakes, and content ids.
#include "absl/strings/str_replace.h"
#include "server/system/canonical.h"
#include "server/system/limits.h"
#include "tests/support/helpers.h"
#include "tests/system/systems.h"

namespace frg {
namespace {

constexpr const char* kTwoSites = R"(lattice = [[1, 0], [0, 1]]
orbitals = { a = [0, 0], b = [0.5, 0.5] }
parameters = { t = 1, u = 3 }
hopping = [
  { neighbour = 1, value = "-t" },
  { between = ["a", "a"], cell = [1, 0], value = 0.25, imaginary = 0.1 },
]
interaction = [
  { kind = "hubbard", value = "u" },
  { kind = "density", between = ["a", "b"], value = 0.5 },
]
)";

std::string Edited(const std::string& from, const std::string& to) {
  EXPECT_THAT(kTwoSites, HasSubstr(from));
  return absl::StrReplaceAll(kTwoSites, {{from, to}});
}

std::string Mistake(const std::string& text) {
  const absl::Status status = System::Parse("my.toml", text).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument) << text.substr(0, 500);
  EXPECT_THAT(MessageOf(status), Not(HasSubstr("\n")));
  return MessageOf(status);
}

TEST(SystemFile, EachMistakeNamesFileLineAndCause) {
  struct Case {
    const char *from, *to, *message;
  };
  const std::vector<Case> cases = {
      {"parameters =", "parameter =",
       "my.toml:3: unknown key 'parameter'; a system has cutoff, hopping, "},
      {"neighbour", "neighbor", "my.toml:5: unknown key 'neighbor'; a hopping has between, cell, "},
      {R"(["a", "b"])", R"(["a", "c"])", "my.toml:10: unknown orbital 'c'; there are a, b"},
      {R"("-t")", R"("-t2")", "my.toml:5: unknown parameter 't2'"},
      {"[0, 1]]", "[2, 0]]", "my.toml:1: the lattice vectors are linearly dependent"},
      {"[0, 1]]", "[0, 0]]", "my.toml:1: the lattice vectors are linearly dependent"},
      {"[0, 1]]", "[0, 1, 0]]", "my.toml:1: a lattice vector needs as many components"},
      {"[0.5, 0.5]", "[0.5]", "my.toml:2: the position of b needs as many components"},
      {"[0.5, 0.5]", "[0.5, 1e9]", "my.toml:2: an orbital may be at most 50 cells away"},
      {"0.25", "nan", "my.toml:6: 'nan' is not finite"},
      {"0.25", "-inf", "my.toml:6: '-inf' is not finite"},
      {"0.25", "\"1/(t-1)\"", "my.toml:6: '1/(t-1)' is not finite"},
      {"0.25", "\"sqrt(-t)\"", "my.toml:6: 'sqrt(-t)' is not finite"},
      {"0.25", R"("2 t")", "my.toml:6: '2 t' is no number or expression"},
      {"0.25", R"("t=2")", "my.toml:6: 't=2' is no number or expression"},
      {"0.25", "true", "my.toml:6: expected a number, or an expression in quotes"},
      {"0.25", "-t", "my.toml:6: "},
      {"[1, 0], value", "[0.5, 0], value", "my.toml:6: expected a small whole number"},
      {"[1, 0], value", "[1], value", "my.toml:6: `cell` needs as many components"},
      {"[1, 0], value", "[51, 0], value", "my.toml:6: a cell may be at most 50 away"},
      {"[1, 0], value", "[0, 0], value", "my.toml:6: an on-site energy cannot be imaginary"},
      {"neighbour = 1", "neighbour = 0", "my.toml:5: neighbour is 0, but must be from 1 to 30"},
      {"neighbour = 1", "neighbour = 1, cell = [1, 0]",
       "my.toml:5: `cell` and `neighbour` exclude"},
      {"neighbour = 1", "neighbour = 1, imaginary = 1", "my.toml:5: `imaginary` needs a direction"},
      {"neighbour = 1", R"(neighbour = 1, spin = "w")", "my.toml:5: spin is 'w', but must be x, y"},
      {"neighbour = 1,", "", "my.toml:5: a term needs two orbitals in `between`, or `neighbour`"},
      {R"(, value = "-t")", "", "my.toml:5: a hopping needs a `value`"},
      {"neighbour = 1", R"(between = ["a", "a"], cell = [-1, 0])",
       "my.toml:6: this pair is listed in the other direction at my.toml:5"},
      {"hubbard", "hund",
       "my.toml:9: kind is 'hund', but must be hubbard, density, exchange, kanamori"},
      {"hubbard", "kanamori", "my.toml:9: kind kanamori takes no `value`"},
      {R"("hubbard", value = "u")", R"("kanamori", u = "u")", "my.toml:9: kind kanamori needs `j`"},
      {R"("hubbard", value = "u")", R"("kanamori", u = "u", j = 1)",
       "my.toml:9: kanamori needs orbitals of one atom, but a and b have different positions"},
      {R"("hubbard")", R"("hubbard", orbitals = ["a", "a"])",
       "my.toml:9: orbital 'a' is listed twice"},
      {R"(["a", "b"])", R"(["a", "a"])", "my.toml:10: kind density needs two different sites"},
      {"u = 3", "u = 3, mu = 1", "my.toml:3: 'mu' is reserved, and cannot name a parameter"},
      {"u = 3", R"(u = 3, "t'" = 1)", "my.toml:3: a parameter's name is a letter and then"},
      {"t = 1, u = 3", R"(t = "u", u = "2 * t")", "depends on itself"},
      {"u = 3", "u = 3, u = 4", "my.toml:3: "},
      {"interaction = [", "# caf\xe9\ninteraction = [", "my.toml:8: this is not UTF-8 text"},
      {"lattice = [[1, 0], [0, 1]]", "", "my.toml: a system needs a lattice of 1 to 3 vectors"},
  };
  for (const auto& [from, to, message] : cases) {
    EXPECT_THAT(Mistake(Edited(from, to)), HasSubstr(message));
  }
  EXPECT_EQ(Mistake(std::string("\xff\xfel\0", 4)),
            "my.toml:1: the file is UTF-16; save it as UTF-8");
  EXPECT_EQ(
      Mistake("lattice = [[1]]\norbitals = { s = [0] }\nhopping = [{ neighbour = 1, value = 0 }]"),
      "my.toml:3: the bands have no width");
}

TEST(SystemFile, RefusesWhatIsTooLarge) {
  EXPECT_THAT(Mistake(std::string(kMaxSystemBytes + 1, '#')), HasSubstr("at most 63 MiB"));
  EXPECT_THAT(Mistake(std::string(kMaxSystemValues + 1, ',')), HasSubstr("more values"));
  std::string orbitals;
  for (int i = 0; i < kMaxOrbitals; ++i) absl::StrAppend(&orbitals, "o", i, " = [0, 0], ");
  EXPECT_THAT(Mistake(Edited("a = [0, 0], ", "a = [0, 0], " + orbitals)),
              HasSubstr("1 to 64 orbitals"));
  EXPECT_THAT(Mistake(Edited("-t", std::string(600, '(') + "t" + std::string(600, ')'))),
              HasSubstr("longer than 500"));
  std::string deep = "a";
  for (int i = 0; i < 200'000; ++i) deep += ".a";
  EXPECT_THAT(Mistake(deep + " = 1"), HasSubstr("my.toml:1: the line has too many dots"));
  EXPECT_THAT(Mistake("a = " + std::string(100'000, '[')), HasSubstr("my.toml:1: "));
}

TEST(SystemFile, DamagedFilesAreReadOrRefusedInOneLine) {
  std::mt19937 engine(1);
  const std::string alphabet = "[]{}=,.\"'#\n-+e019abt \xc3\xff";
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text = kTwoSites;
    for (int edit = 0; edit <= trial % 3; ++edit) {
      text.replace(engine() % text.size(), engine() % 3, engine() % 2,
                   alphabet[engine() % alphabet.size()]);
    }
    if (System::Parse("my.toml", text).ok()) continue;
    ++refused;
    EXPECT_THAT(Mistake(text), testing::StartsWith("my.toml"));
  }
  EXPECT_GT(refused, 1000);
}

TEST(SystemData, MistakesNameTheTerm) {
  v1::System data = Parsed(kTwoSites)->canonical();
  data.mutable_interaction(1)->set_value("w");
  EXPECT_EQ(MessageOf(System::Create(data).status()), "interaction 2: unknown parameter 'w'");
  data = Parsed(kTwoSites)->canonical();
  data.mutable_orbitals(1)->set_name("a");
  EXPECT_EQ(MessageOf(System::Create(data).status()), "orbitals 2: two orbitals are named 'a'");
}

TEST(SystemId, IgnoresHowTheFileIsWritten) {
  const std::string id = Parsed(kTwoSites)->id();
  EXPECT_EQ(
      Parsed(absl::StrCat("\xef\xbb\xbf", absl::StrReplaceAll(kTwoSites, {{"\n", "\r\n"}})))->id(),
      id);
  EXPECT_EQ(Parsed(R"toml(
    lattice = [[1.0, -0.0], [0, "sqrt(4) / 2"]]  # A comment.
    [[interaction]]
    value = 5e-1
    cell = [0, 0]
    between = ["b", "a"]
    kind = "density"
    [[interaction]]
    kind = "hubbard"
    orbitals = ["b", "a"]
    value = " u "
    [[hopping]]
    between = ["a", "a"]
    cell = [-1, 0]
    imaginary = "0.2 - 0.3"
    value = "1/4"
    [[hopping]]
    value = "- t"
    neighbour = 1
    [parameters]
    u = 3.0
    t = "1"
    [orbitals]
    b = ["1/2", 0.50]
    a = [0, 0])toml")
                ->id(),
            id);
  EXPECT_EQ(Parsed(Edited("-t", "-2.50*t"))->id(), Parsed(Edited("-t", "-25e-1 * t"))->id());
  for (const auto& [from, to] : {std::pair{"0.25", "0.2500001"},
                                 {"u = 3", "u = 4"},
                                 {"0.1", "-0.1"},
                                 {"density", "exchange"}}) {
    EXPECT_NE(Parsed(Edited(from, to))->id(), id) << to;
  }
}

// Stored results are found by these ids, so they must never change.
TEST(SystemId, IsPinned) {
  EXPECT_EQ(Parsed(kTwoSites)->id(),
            "9c7550297017f1a9c07e07df8e349e1a80753ccb86e6764e83e2866f1c3aaf9a");
}

TEST(SystemId, SurvivesTheCanonicalFormAsDataAndAsText) {
  EXPECT_EQ(BuiltInSystems().size(), 9);
  for (const auto& [name, text] : BuiltInSystems()) {
    const System::Pointer system = OrThrow(BuiltInSystem(name));
    EXPECT_EQ(OrThrow(System::Create(system->canonical()))->id(), system->id());
    EXPECT_EQ(Parsed(ToToml(system->canonical()))->id(), system->id());
  }
  EXPECT_THAT(MessageOf(BuiltInSystem("cagome").status()), HasSubstr("honeycomb, kagome"));
}

TEST(SystemId, IsNotGivenToASystemWhoseTextWouldBeRefused) {
  v1::System system = Parsed(kTwoSites)->canonical();
  auto& term = *system.add_interaction();
  term.set_kind("hubbard");
  term.set_value("1");
  for (int i = 10; i < 30; ++i) {
    auto& orbital = *system.add_orbitals() = system.orbitals(0);
    orbital.set_name(absl::StrCat(std::string(30, '.'), i));
    term.add_orbitals(orbital.name());
  }
  EXPECT_THAT(MessageOf(System::Create(system).status()), HasSubstr("as it would be exported"));
}

TEST(SystemParameters, DefaultsFollowOthersUnlessSet) {
  const System::Pointer system = Parsed(Edited("u = 3", R"(u = "3 * t")"));
  EXPECT_EQ(OrThrow(system->Resolve({{"t", 2}})), (ParameterValues{{"t", 2}, {"u", 6}}));
  EXPECT_EQ(OrThrow(system->Resolve({{"u", 1}})), (ParameterValues{{"t", 1}, {"u", 1}}));
  EXPECT_EQ(MessageOf(system->Resolve({{"v", 1}}).status()),
            "the system has no parameter 'v'; it has t, u");
  EXPECT_THAT(MessageOf(system->Resolve({{"t", NAN}}).status()), HasSubstr("must be finite"));
  EXPECT_EQ(system->BandKey({{"t", 2}, {"u", 5}}), "t=2 ");
}

TEST(SystemParameters, AMistakeAtOtherValuesStillNamesItsLine) {
  EXPECT_EQ(MessageOf(Parsed(Edited("-t", "-1/t"))->Evaluate({{"t", 0}}).status()),
            "test.toml:5: '-1/t' is not finite");
  const System::Pointer sheared = Parsed(Edited("[0, 1]]", R"([0.2, "t"]])"));
  EXPECT_THAT(MessageOf(sheared->Evaluate({{"t", 0}}).status()),
              HasSubstr("test.toml:1: the lattice"));
}

TEST(Expression, FollowsTheUsualPrecedence) {
  EXPECT_DOUBLE_EQ(OrThrow(EvaluateExpression("-t^2 + 2*cos(pi/3) - 1e-1*t", {{"t", 3}})), -8.3);
  EXPECT_EQ(OrThrow(CanonicalExpression("1.50e+1 * e1 - t_2e-1")), "15*e1-t_2e-1");
}

}  // namespace
}  // namespace frg
