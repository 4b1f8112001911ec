// Wannier90 files, written here with the traits of real ones.
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "server/system/canonical.h"
#include "server/system/symmetry.h"
#include "tests/support/helpers.h"
#include "tests/system/systems.h"

namespace frg {
namespace {

using HoppingsByCell = std::map<Cell, Eigen::MatrixXcd>;

// As Wannier90 writes it: six decimals, m fastest, and H(R) times a weight.
std::string HrText(const HoppingsByCell& hoppings, bool as_blocks = false) {
  const Eigen::Index n = hoppings.begin()->second.rows();
  std::string weights;
  std::string rows;
  int count = 0;
  for (const auto& [r, hopping] : hoppings) {
    const int weight = 1 + std::abs(r[0]);
    absl::StrAppendFormat(&weights, "%5d%s", weight, ++count % 15 == 0 ? "\n" : "");
    const std::string cell = absl::StrFormat("%5d%5d%5d", r[0], r[1], r[2]);
    if (as_blocks) rows += "\n" + cell + "\n";
    for (int i = 0; i < n * n; ++i) {
      absl::StrAppendFormat(&rows, "%s%5d%5d%12.6f%12.6f\n", as_blocks ? "" : cell, i % n + 1,
                            i / n + 1, weight * hopping(i).real(), weight * hopping(i).imag());
    }
  }
  return absl::StrCat(as_blocks ? "" : " written on a day\n", n, "\n", count, "\n", weights, "\n",
                      rows);
}

Model Imported(const std::string& keys, const Attachments& files,
               Hoppings hoppings = Hoppings::kSymmetrised) {
  return OrThrow(OrThrow(System::Parse("my.toml", keys, files))->Evaluate({}, hoppings));
}

void ExpectSameHamiltonian(const Model& a, const Model& b, double tolerance = 1e-5) {
  const Eigen::Vector3d k(0.13, 0.31, 0.07);
  EXPECT_LT((a.Hamiltonian(k) - b.Hamiltonian(k)).norm(), tolerance);
}

constexpr const char* kSquareKeys = "wannier90 = 'x_hr.dat'\nlattice = [[1, 0], [0, 1]]\n";
constexpr const char* kChainKeys = "wannier90 = 'x_hr.dat'\nlattice = [[1]]\n";
constexpr const char* kChain = R"(a chain, by hand
2 ! num_wann
3 # nrpts
1 1 1 1 1
0 0 0  1 1  0.5 0
0 0 0  1 2  -1.0d0 0
0 0 0  2 1  -1 0
1 0 0  1 1  0 0
1 0 0  1 2  0 0
1 0 0  2 1  -0.8 0.1
1 0 0  2 2  0 0
0 0 0  2 2  0 0
-1 0 0  1 1  0 0
-1 0 0  1 2  -0.8 -0.1
-1 0 0  2 1  0 0
-1 0 0  2 2  0 0
)";
constexpr const char* kChainOrbitals = "orbitals = { a = [0], b = [0.5] }\n";

TEST(Wannier, ReadsWeightsAndOrbitalsInTheOrderWritten) {
  const Model model = OrThrow(Sketch::Random(1, 3, 2, false).Build()->Evaluate({}));
  const std::string keys = "wannier90 = 'x_hr.dat'\nlattice = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]\n";
  const Attachments files = {{"x_hr.dat", HrText(model.hoppings)}};
  ExpectSameHamiltonian(Imported(keys + "orbitals = { a = [0, 0, 0], b = [0, 0, 0] }", files),
                        model);
  const Model swapped = Imported(keys + "orbitals = { b = [0, 0, 0], a = [0, 0, 0] }", files);
  EXPECT_NEAR(swapped.hoppings.at({})(1, 1).real(), model.hoppings.at({})(0, 0).real(), 1e-6);
}

TEST(Wannier, ReadsAFileWrittenByHandAndAddsTheListedHoppings) {
  const std::string listed = "hopping = [{ between = ['a', 'b'], cell = [-1], value = 0.3 }]";
  const System::Pointer system = OrThrow(System::Parse(
      "my.toml", absl::StrCat(kChainKeys, kChainOrbitals, listed), {{"x_hr.dat", kChain}}));
  const Model model = OrThrow(system->Evaluate({}));
  EXPECT_LT(std::abs(model.hoppings.at({{1}})(1, 0) - Complex(-0.5, 0.1)), 1e-12);
  EXPECT_EQ(model.hoppings.at({})(0, 1), -1.0);
  // What is stored needs no file.
  EXPECT_EQ(OrThrow(System::Create(system->canonical()))->id(), system->id());
}

TEST(Wannier, SpreadsHoppingsAsTheWsvecFileSays) {
  const std::string hr = "text\n1\n3\n1 1 1\n0 0 0 1 1 0 0\n2 0 0 1 1 -1 0\n-2 0 0 1 1 -1 0\n";
  const std::string wsvec =
      "## text\n0 0 0 1 1\n1\n0 0 0\n2 0 0 1 1\n2\n0 0 0\n-3 0 0\n-2 0 0 1 1\n2\n0 0 0\n3 0 0\n";
  const Model model = Imported(kChainKeys, {{"x_hr.dat", hr}, {"x_wsvec.dat", wsvec}});
  EXPECT_EQ(model.hoppings.at({{1}})(0), -0.5);
  EXPECT_EQ(model.hoppings.at({{-2}})(0), -0.5);
  const auto mistake = [&](const std::string& text) {
    return MessageOf(
        System::Parse("my.toml", kChainKeys, {{"x_hr.dat", hr}, {"x_wsvec.dat", text}}).status());
  };
  EXPECT_EQ(mistake(wsvec.substr(0, wsvec.size() - 6)),
            "x_wsvec.dat:11: the file is cut short: a shift T1 T2 T3 should follow");
  EXPECT_THAT(mistake(absl::StrReplaceAll(wsvec, {{"-2 0 0 1", "-4 0 0 1"}})),
              HasSubstr("x_wsvec.dat:9: the Hamiltonian has no such R"));
}

TEST(Wannier, TakesTheGeometryFromFilesOfTheSameSeedName) {
  const Model honeycomb = BuiltInModel("honeycomb");
  const std::string cell = "2 0 0\n1 1.7320508 0\n0 0 10\n";
  std::string positions;
  for (const auto& [r, hopping] : honeycomb.hoppings) {
    absl::StrAppend(
        &positions, "\n", r[0], " ", r[1],
        " 0\n1 1 1 0 0.57735 0 0 0\n2 1 0 0 0 0 0 0\n1 2 0 0 0 0 0 0\n2 2 2 0 1.1547 0 0 0\n");
  }
  const Model from_tb =
      Imported("wannier90 = 'a/x_tb.dat'",
               {{"a/x_tb.dat", "text\n" + cell + HrText(honeycomb.hoppings, true) + positions}});
  EXPECT_EQ(from_tb.lattice.dimension, 3);
  EXPECT_EQ(FindSymmetry(from_tb).size(), 48);

  // The second centre has been moved by minus the first lattice vector.
  const Model from_win =
      Imported("wannier90 = 'x_hr.dat'\nplane = [[1, 0, 0], [0, 1, 0]]",
               {{"x_hr.dat", HrText(honeycomb.hoppings)},
                {"x.win", "Translate_Home_Cell : .TRUE.\r\nBegin Unit_Cell_Cart\r\nBohr\r\n" +
                              cell + "End Unit_Cell_Cart"},
                {"x_centres.xyz", "3\n\nX 0.529177 0.305521 1\nX 0 0.611041 1\nC 0 0 0\n"}});
  EXPECT_NEAR(from_win.lattice.Unit(), 2 * 0.529177, 1e-5);
  EXPECT_TRUE(
      from_win.lattice.orbitals[1].position.isApprox(honeycomb.lattice.orbitals[1].position, 1e-4));
  ExpectSameHamiltonian(from_win, honeycomb);
}

TEST(Wannier, TakesALayerOutOfABodyCentredCrystal) {
  HoppingsByCell hoppings;
  for (const auto& [r, value] :
       {std::pair{Cell{{0, 1, 1}}, -1.0}, {{{1, 0, 1}}, -1.0}, {{{1, 0, 0}}, 0.03}}) {
    hoppings[r] = hoppings[-r] = Eigen::MatrixXcd::Constant(1, 1, value);
  }
  const Attachments files = {{"x_hr.dat", HrText(hoppings)}};
  const System::Pointer layer = OrThrow(
      System::Parse("my.toml", absl::StrCat(kSquareKeys, "plane = [[0, 1, 1], [1, 0, 1]]"), files));
  ExpectSameHamiltonian(OrThrow(layer->Evaluate({})), BuiltInModel("square"));
  EXPECT_THAT(layer->notes()[0], HasSubstr("the largest hopping that leaves the plane is 0.03"));
  EXPECT_THAT(MessageOf(System::Parse("my.toml", kSquareKeys, files).status()),
              HasSubstr("my.toml:1: the largest hopping that leaves the plane is 1"));
}

TEST(Wannier, ReadsSpinorsInEitherOrder) {
  const Model model = OrThrow(Sketch::Random(2, 2, 2, false, true).Build()->Evaluate({}));
  const std::string keys =
      absl::StrCat(kSquareKeys, "orbitals = { a = [0, 0], b = [0, 0] }\nspinors = ");
  ExpectSameHamiltonian(Imported(keys + "'interleaved'", {{"x_hr.dat", HrText(model.hoppings)}}),
                        model);
  HoppingsByCell blocks = model.hoppings;
  const std::vector<int> order = {0, 2, 1, 3};
  for (auto& [r, hopping] : blocks) hopping = hopping(order, order).eval();
  ExpectSameHamiltonian(Imported(keys + "'blocks'", {{"x_hr.dat", HrText(blocks)}}), model);
}

TEST(Wannier, MakesARoughSymmetryExactOnlyWithinTheTolerance) {
  Model rough = OrThrow(Parsed(kTriangularSp)->Evaluate({}));
  const Eigen::MatrixXcd noise = 3e-4 * Eigen::MatrixXcd::Random(3, 3);
  rough.hoppings.at({{1, 0}}) += noise;
  rough.hoppings.at({{-1, 0}}) += noise.adjoint();
  const Attachments files = {{"x_hr.dat", HrText(rough.hoppings)}};
  const std::string keys = R"(wannier90 = 'x_hr.dat'
    lattice = [[1, 0], [0.5, 0.866025]]
    orbitals = { s = [0, 0], x = [0, 0], y = [0, 0] }
    interaction = [{ kind = 'kanamori', u = 3, j = 0.5 }]
    )";
  const System::Pointer system = OrThrow(System::Parse("my.toml", keys, files));
  EXPECT_THAT(
      system->notes(),
      ElementsAre(HasSubstr("the symmetry C6v; making it exact changed none by more than 0.000")));
  EXPECT_EQ(FindSymmetry(OrThrow(system->Evaluate({}))).size(), 24);
  EXPECT_EQ(Parsed(ToToml(system->canonical()))->id(), system->id());
  ExpectSameHamiltonian(Imported(keys, files, Hoppings::kAsGiven), rough);
  for (const char* tolerance : {"tolerance = 1e-5", "tolerance = 0"}) {
    ExpectSameHamiltonian(Imported(keys + tolerance, files), rough, 1e-4);
    EXPECT_LE(FindSymmetry(Imported(keys + tolerance, files)).size(), 2);
  }
}

TEST(Wannier, ALargeSystemComesBackFromItsTextAndFromItsMessage) {
  constexpr int kOrbitals = 12;
  constexpr int kReach = 13;
  HoppingsByCell hoppings;
  for (int x = -kReach; x <= kReach; ++x) {
    for (int y = -kReach; y <= kReach; ++y) {
      const Eigen::MatrixXcd hopping = Eigen::MatrixXcd::Random(kOrbitals, kOrbitals);
      hoppings[{{x, y}}] = hopping;
      hoppings[{{-x, -y}}] = hopping.adjoint();
    }
  }
  hoppings[{}].setIdentity();
  std::string keys = absl::StrCat(kSquareKeys, "tolerance = 0\n[orbitals]\n");
  for (int i = 0; i < kOrbitals; ++i) absl::StrAppend(&keys, "orbital", i, " = [0, 0]\n");
  const System::Pointer system =
      OrThrow(System::Parse("my.toml", keys, {{"x_hr.dat", HrText(hoppings)}}));
  const std::string text = ToToml(system->canonical());
  EXPECT_GT(text.size(), 4 << 20);
  EXPECT_EQ(Parsed(text)->id(), system->id());
  EXPECT_EQ(OrThrow(System::Create(system->canonical()))->id(), system->id());
}

TEST(Wannier, EachMistakeNamesFileLineAndCause) {
  const auto mistake = [](const std::string& keys, const std::string& from = "none",
                          const std::string& to = "") {
    return MessageOf(System::Parse("my.toml", kChainKeys + keys,
                                   {{"x_hr.dat", absl::StrReplaceAll(kChain, {{from, to}})}})
                         .status());
  };
  for (const auto& [from, to, message] : std::vector<std::array<const char*, 3>>{
           {"-1 0 0  2 2  0 0\n", "", "x_hr.dat:15: the file is cut short"},
           {"-1 0 0  2 2  0 0\n", "-1 0 0  2", "x_hr.dat:16: expected a row R1 R2 R3 m n Re Im"},
           {"-1 0 0  2 2  0 0\n", "-1 0 0  2 2  0 0\n2 0 0 1 1 0 0",
            "x_hr.dat:17: there are more rows"},
           {"-0.8 -0.1", "-0.8 0.1", "x_hr.dat:14: H is not Hermitian"},
           {"0.5 0", "NaN 0", "x_hr.dat:5: 'NaN' is no finite number"},
           {"0 0 0  2 2", "0 0 0  2 3",
            "x_hr.dat:12: n is '3', but must be a whole number from 1 to 2"},
           {"0 0 0  2 2", "0 0 0  2 1", "x_hr.dat:12: this hopping is also in line 7"},
           {"1 1 1 1 1", "1 1", "x_hr.dat:5: expected 3 weights"},
           {"3 # nrpts", "3000000000", "x_hr.dat:3: the number of R is '3000000000'"}}) {
    EXPECT_THAT(mistake(kChainOrbitals, from, to), HasSubstr(message));
  }
  EXPECT_THAT(mistake("orbitals = { a = [0] }"),
              HasSubstr("my.toml:3: x_hr.dat has 2 Wannier functions, but there are 1 orbitals"));
  EXPECT_THAT(mistake(""), HasSubstr("my.toml:1: x_hr.dat has no positions"));
  EXPECT_THAT(mistake("spinors = 'yes'"), HasSubstr("my.toml:3: spinors is 'yes'"));
  EXPECT_THAT(mistake("plane = [[0, 0, 0]]"),
              HasSubstr("my.toml:3: the plane's vectors are linearly dependent"));
  EXPECT_THAT(mistake(std::string(kChainOrbitals) + "tolerance = -1"),
              HasSubstr("my.toml:4: tolerance is '-1'"));
  EXPECT_EQ(MessageOf(System::Parse("my.toml", kChainKeys).status()),
            "my.toml:1: the file 'x_hr.dat' is missing");
  EXPECT_THAT(
      MessageOf(
          System::Parse("my.toml", "wannier90 = 'x_hr.dat'", {{"x_hr.dat", kChain}}).status()),
      HasSubstr("has no cell"));
  EXPECT_EQ(MessageOf(System::Parse("my.toml", "spinors = 'blocks'").status()),
            "my.toml:1: `spinors` needs `wannier90`");
}

// Makes random small edits, with a fixed seed.
void ExpectDamageIsReadOrRefused(const std::string& keys, const Attachments& whole,
                                 int trials = 1500) {
  OrThrow(System::Parse("my.toml", keys, whole));
  std::mt19937 engine(2);
  const std::vector<std::string> pieces = {"",   " ", "\n", "-",    "0", "1", "9",
                                           "50", ".", "e9", "d-99", "!", "X", "\xff"};
  int refused = 0;
  for (int trial = 0; trial < trials; ++trial) {
    Attachments files = whole;
    std::string& text = std::next(files.begin(), trial % files.size())->second;
    for (int edit = 0; edit <= trial % 3; ++edit) {
      text.replace(engine() % text.size(), engine() % 3, pieces[engine() % pieces.size()]);
    }
    const absl::Status status = System::Parse("my.toml", keys, files).status();
    if (status.ok()) continue;
    ++refused;
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status << text;
    EXPECT_THAT(MessageOf(status), testing::MatchesRegex("(my.toml|x[_.a-z]*)(:[0-9]+)?: [^\n]*"));
  }
  EXPECT_GT(refused, trials / 3);
}

TEST(Wannier, DamagedFilesAreReadOrRefusedInOneLine) {
  std::string wsvec = "## text\n";
  for (int i = 0; i < 12; ++i) {
    absl::StrAppend(&wsvec, i / 4 - 1, " 0 0 ", i / 2 % 2 + 1, " ", i % 2 + 1, "\n1\n0 0 0\n");
  }
  const Attachments whole = {{"x_hr.dat", kChain},
                             {"x_wsvec.dat", wsvec},
                             {"x.win",
                              "translate_home_cell = t\nbegin unit_cell_cart\nang\n2 0 0\n0 3 0\n0 "
                              "0 4\nend unit_cell_cart\n"},
                             {"x_centres.xyz", "2\ntext\nX 0 0 0\nX 1 0 0\n"}};
  ExpectDamageIsReadOrRefused("wannier90 = 'x_hr.dat'", whole);
}

TEST(Wannier, DamagedRespackFilesAreReadOrRefusedInOneLine) {
  const std::string matrices =
      "#text\n0 0 0\n1 1 4 0\n1 2 1 0\n2 1 1 0\n2 2 4 0\n\n"
      "1 0 0\n1 1 0.5 0\n1 2 0.3 0\n2 1 1 0\n2 2 0.5 0\n";
  const Attachments whole = {{"x_hr.dat", kChain},
                             {"x_geom.dat", "2 0 0\n0 3 0\n0 0 4\n2\n0 0 0\n0.5 0 0.1\n"},
                             {"x_ef.dat", "0.01\n"},
                             {"x.win", "num_wann = 2\nmp_grid = 3 1 1\nuse_ws_distance = t\n"},
                             {"x_ur.dat", matrices}};
  ExpectDamageIsReadOrRefused(
      "wannier90 = 'x_hr.dat'\nplane = [[1, 0, 0]]\ninteraction = [{ kind = 'crpa', u = "
      "'x_ur.dat', "
      "j = 'x_ur.dat' }, { kind = 'density', reach = 2, value = '1 / r' }]",
      whole, 500);
}

TEST(Wannier, ADamagedTbFileIsReadOrRefusedInOneLine) {
  std::string text = "text\n2 0 0\n0 3 0\n0 0 4\n1\n3\n1 1 1\n";
  for (const char* row : {"1 1 -1 0", "1 1 0 0 0 0 0 0"}) {
    for (int cell : {-1, 0, 1}) absl::StrAppend(&text, "\n", cell, " 0 0\n", row, "\n");
  }
  ExpectDamageIsReadOrRefused("wannier90 = 'x_tb.dat'", {{"x_tb.dat", text}});
}

}  // namespace
}  // namespace frg
