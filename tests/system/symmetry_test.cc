#include "server/system/symmetry.h"

#include <Eigen/LU>

#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "common/stop.h"
#include "server/system/point_group.h"
#include "tests/support/helpers.h"
#include "tests/system/systems.h"

namespace frg {
namespace {

// Checks each operation on the hoppings in real space, and returns the unitary ones.
PointGroup CheckedGroup(const Model& model) {
  PointGroup group;
  const int size = model.lattice.size();
  for (const Operation& g : FindSymmetry(model)) {
    std::map<Cell, Eigen::MatrixXcd> change = model.hoppings;
    for (const auto& [cell, hopping] : model.hoppings) {
      for (int i = 0; i < size * size; ++i) {
        const auto [a, b] = std::div(i, size);
        if (hopping(a, b) == 0.0) continue;
        const Cell image = g.rotation * cell + g.shifts[b] - g.shifts[a];
        change.try_emplace(image, Eigen::MatrixXcd::Zero(size, size)).first->second -=
            (g.antiunitary ? std::conj(hopping(a, b)) : hopping(a, b)) * g.unitary.col(a) *
            g.unitary.col(b).adjoint();
      }
    }
    for (const auto& [cell, rest] : change) EXPECT_LT(rest.norm(), 1e-9);
    if (!g.antiunitary) group.push_back(CartesianRotation(model.lattice, g.rotation));
  }
  return group;
}

std::string GroupOf(const std::string& text, const ParameterValues& values = {}) {
  return GroupName(CheckedGroup(OrThrow(Parsed(text)->Evaluate(values))));
}

std::string Extended(const std::string& name, const std::string& list, const std::string& terms) {
  return absl::StrReplaceAll(std::string(BuiltInSystems().at(name)),
                             {{list + " = [", list + " = [" + terms + ","}});
}

TEST(Symmetry, OfTheBuiltInSystemsIsWhole) {
  for (const auto& [name, group] : {std::pair{"square", "C4v"},
                                    {"triangular", "C6v"},
                                    {"honeycomb", "C6v"},
                                    {"kagome", "C6v"},
                                    {"emery", "C4v"},
                                    {"pnictide", "C4v"},
                                    {"nickelate", "C4v"},
                                    {"rashba", "C4v"},
                                    {"cubic", "Oh"}}) {
    const Model model = BuiltInModel(name);
    const PointGroup found = CheckedGroup(model);
    EXPECT_EQ(GroupName(found), group) << name;
    EXPECT_EQ(FindSymmetry(model).size(), 2 * found.size()) << name;
  }
}

TEST(Symmetry, MixesOrbitalsUnlessTheInteractionForbidsIt) {
  EXPECT_EQ(GroupOf(kTriangularSp), "C6v");
  EXPECT_EQ(GroupOf(kTriangularSp, {{"sp", 0}}), "C6v");
  EXPECT_EQ(GroupOf(kTriangularSp, {{"extra", 0.01}}), "C2v");
}

TEST(Symmetry, IsBrokenByHoppingsOrInteractions) {
  EXPECT_EQ(GroupOf(Extended(
                "square", "interaction",
                R"({ kind = "density", between = ["s", "s"], cell = [1, 0], value = 1e-3 })")),
            "C2v");
  EXPECT_EQ(GroupOf(Extended("square", "hopping",
                             R"({ between = ["s", "s"], cell = [1, 2], value = 1e-3 })")),
            "C2");
  EXPECT_EQ(GroupOf(Extended("honeycomb", "interaction",
                             R"({ kind = "hubbard", orbitals = ["A"], value = 1 })")),
            "C3v");
  EXPECT_EQ(GroupOf(Extended("cubic", "hopping",
                             R"({ between = ["s", "s"], cell = [0, 0, 1], value = 0.5 })")),
            "D4h");
  EXPECT_EQ(GroupOf(Extended("cubic", "hopping",
                             R"({ between = ["s", "s"], cell = [1, 1, 1], value = 0.5 })")),
            "D3d");
  const Model random = OrThrow(Sketch::Random(1, 2, 3, false).Build()->Evaluate({}));
  EXPECT_EQ(FindSymmetry(random).size(), 1);
}

TEST(Symmetry, KeepsMirrorsOnlyWithTimeReversalInAFlux) {
  const std::string text = Extended("triangular", "hopping", R"(
    { between = ["s", "s"], cell = [1, 0], imaginary = 0.2 },
    { between = ["s", "s"], cell = [-1, 1], imaginary = 0.2 },
    { between = ["s", "s"], cell = [0, -1], imaginary = 0.2 })");
  EXPECT_EQ(GroupOf(text), "C3v");
  for (const Operation& g : FindSymmetry(OrThrow(Parsed(text)->Evaluate({})))) {
    EXPECT_FALSE(g.antiunitary && g.rotation.isIdentity());
  }
}

// The hoppings allow any phase between the two chains' orbitals, and pair hopping only a sign.
TEST(Symmetry, LetsTheInteractionChooseWhereHoppingsDoNot) {
  EXPECT_EQ(GroupOf(R"(
    lattice = [[1, 0], [0, 1]]
    orbitals = { xz = [0, 0], yz = [0, 0], xy = [0, 0] }
    hopping = [
      { between = ["xz", "xz"], cell = [1, 0], value = -1 },
      { between = ["yz", "yz"], cell = [0, 1], value = -1 },
      { between = ["xy", "xy"], neighbour = 1, value = -0.8 },
    ]
    interaction = [{ kind = "kanamori", u = 2, j = 0.3 }])"),
            "C4v");
  // Here the hoppings allow any U, and the interaction needs the two orbitals swapped.
  EXPECT_EQ(GroupOf(R"(
    lattice = [[1, 0], [0, 1]]
    orbitals = { a = [0, 0], b = [0, 0] }
    hopping = [
      { between = ["a", "a"], neighbour = 1, value = -1 },
      { between = ["b", "b"], neighbour = 1, value = -1 },
    ]
    interaction = [
      { kind = "density", between = ["a", "a"], cell = [1, 0], value = 1 },
      { kind = "density", between = ["b", "b"], cell = [0, 1], value = 1 },
    ])"),
            "C4v");
}

// Pairs of orbitals at one position. In the terms, $0 and $1 are a pair's names, and $2 its number.
std::string Pairs(int count, const std::string& lattice, const std::string& hopping,
                  const std::string& interaction, const std::string& on_each = "") {
  std::string orbitals;
  std::string hoppings;
  std::string interactions = interaction;
  for (int i = 10; i < 10 + count; ++i) {
    const std::string x = absl::StrCat("o", i, "x");
    const std::string y = absl::StrCat("o", i, "y");
    absl::StrAppend(&orbitals, orbitals.empty() ? "" : ", ", x, " = [0, 0], ", y, " = [0, 0]");
    hoppings += absl::Substitute(hopping, x, y, i);
    interactions += absl::Substitute(on_each, x, y, i);
  }
  return absl::StrCat("lattice = ", lattice, "\norbitals = { ", orbitals, " }\nhopping = [",
                      hoppings, "]\ninteraction = [", interactions, "]");
}

constexpr const char* kSquareCell = "[[1, 0], [0, 1]]";
constexpr const char* kHubbard = R"({ kind = "hubbard", value = 1 },)";

TEST(Symmetry, IsWholeForManyEqualOrbitals) {
  EXPECT_EQ(GroupOf(Pairs(6, kSquareCell, "{ neighbour = 1, value = -1 },", kHubbard)), "C4v");
  for (int count : {5, 11}) {
    const std::string chains = R"({ between = ["$0", "$0"], cell = [1, 0], value = -1 },
                                  { between = ["$1", "$1"], cell = [0, 1], value = -1 },)";
    EXPECT_EQ(GroupOf(Pairs(count, kSquareCell, chains, kHubbard)), "C4v");
    const std::string planes = R"({ between = ["$0", "$0"], neighbour = 1, value = -1 },
                                  { between = ["$1", "$1"], neighbour = 1, value = -1 },)";
    const std::string along_x =
        R"({ kind = "density", between = ["$0", "$0"], cell = [1, 0], value = 1 },)";
    const std::string along_y =
        R"({ kind = "density", between = ["$1", "$1"], cell = [0, 1], value = 1 },)";
    EXPECT_EQ(GroupOf(Pairs(count, kSquareCell, planes, kHubbard, along_x + along_y)), "C4v");
    EXPECT_EQ(GroupOf(Pairs(count, kSquareCell, planes, kHubbard, along_x)), "C2v");
  }
}

TEST(Symmetry, MixesManyOrbitalsAtOnePosition) {
  const std::string sigma_bonds = R"toml(
    { between = ["$0", "$0"], cell = [1, 0], value = "4 * $2" },
    { between = ["$0", "$0"], cell = [0, 1], value = "$2" },
    { between = ["$0", "$0"], cell = [-1, 1], value = "$2" },
    { between = ["$1", "$1"], cell = [0, 1], value = "3 * $2" },
    { between = ["$1", "$1"], cell = [-1, 1], value = "3 * $2" },
    { between = ["$0", "$1"], cell = [0, 1], value = "sqrt(3) * $2" },
    { between = ["$0", "$1"], cell = [0, -1], value = "sqrt(3) * $2" },
    { between = ["$0", "$1"], cell = [-1, 1], value = "-sqrt(3) * $2" },
    { between = ["$0", "$1"], cell = [1, -1], value = "-sqrt(3) * $2" },)toml";
  const std::string lattice = R"toml([[1, 0], [0.5, "sqrt(3)/2"]])toml";
  EXPECT_EQ(GroupOf(Pairs(11, lattice, sigma_bonds, R"({ kind = "kanamori", u = 2, j = 0.3 })")),
            "C6v");
  EXPECT_EQ(GroupOf(Pairs(11, lattice, sigma_bonds, kHubbard)), "C2v");
}

TEST(Symmetry, IsFoundRoughlyAmongManyOrbitalsWithSpin) {
  const std::string rashba = R"(
    { between = ["$0", "$0"], neighbour = 1, value = "-1 - $2 / 1e4" },
    { between = ["$1", "$1"], neighbour = 1, value = -1 },
    { between = ["$0", "$0"], cell = [1, 0], spin = "y", imaginary = 0.2 },
    { between = ["$0", "$0"], cell = [0, 1], spin = "x", imaginary = -0.201 },)";
  const Model model = OrThrow(Parsed(Pairs(6, kSquareCell, rashba, kHubbard))->Evaluate({}));
  EXPECT_EQ(FindSymmetry(model).size(), 8);
  EXPECT_EQ(FindSymmetry(model, 0.2).size(), 16);
}

TEST(Symmetry, ItsSearchCanBeStoppedAndTakenUpAgain) {
  const Model model = BuiltInModel("kagome", {{"u", 1.2345}});
  const auto search = [&]() -> absl::StatusOr<size_t> { return FindSymmetry(model).size(); };
  EXPECT_EQ(MessageOf(Stoppable([] { return absl::CancelledError("left"); }, search).status()),
            "left");
  EXPECT_EQ(OrThrow(Stoppable(absl::OkStatus, search)), 24);
}

TEST(Symmetry, ToleratesRoundedGeometry) {
  EXPECT_EQ(GroupOf(R"(
    lattice = [[2.46, 0], [-1.23, 2.1304]]
    orbitals = { A = [0.3333, 0.6667], B = [0.6667, 0.3333] }
    hopping = [{ neighbour = 1, value = -2.7 }])"),
            "C6v");
}

// The label of the function f(x, y, z), with the partners that the group gives it.
template <typename... Functions>
std::string LabelOf(const PointGroup& group, const Functions&... functions) {
  const Eigen::Matrix3Xd points = Eigen::Matrix3Xd::Random(3, 20);
  const auto values = [&](const Eigen::Matrix3d& g) {
    Eigen::MatrixXd table(points.cols(), sizeof...(functions));
    for (int i = 0; i < points.cols(); ++i) {
      const Eigen::Vector3d p = g * points.col(i);
      int column = 0;
      ((table(i, column++) = functions(p.x(), p.y(), p.z())), ...);
    }
    return table;
  };
  const Eigen::MatrixXd basis = values(Eigen::Matrix3d::Identity());
  std::vector<double> characters;
  for (const auto& g : group) {
    characters.push_back(
        ((basis.transpose() * basis).inverse() * basis.transpose() * values(g)).trace());
  }
  return RepresentationName(group, characters, Eigen::Vector3d::UnitX());
}

TEST(PointGroup, RepresentationsHaveTheirUsualNames) {
  const auto one = [](double, double, double) { return 1; };
  const auto px = [](double x, double, double) { return x; };
  const auto py = [](double, double y, double) { return y; };
  const auto pz = [](double, double, double z) { return z; };
  const auto dx2 = [](double x, double y, double) { return x * x - y * y; };
  const auto dz2 = [](double x, double y, double z) { return 2 * z * z - x * x - y * y; };
  const auto dxy = [](double x, double y, double) { return x * y; };
  const auto dxz = [](double x, double, double z) { return x * z; };
  const auto dyz = [](double, double y, double z) { return y * z; };
  const auto f = [](double x, double y, double) { return x * (x * x - 3 * y * y); };
  const auto g = [](double x, double y, double) { return x * y * (x * x - y * y); };
  const PointGroup c4v = CheckedGroup(BuiltInModel("square"));
  EXPECT_THAT((std::vector{LabelOf(c4v, one), LabelOf(c4v, g), LabelOf(c4v, dx2), LabelOf(c4v, dxy),
                           LabelOf(c4v, px, py), LabelOf(c4v, one, dx2)}),
              ElementsAre("A1", "A2", "B1", "B2", "E", ""));
  const PointGroup c6v = CheckedGroup(BuiltInModel("triangular"));
  EXPECT_THAT((std::vector{LabelOf(c6v, px, py), LabelOf(c6v, dx2, dxy), LabelOf(c6v, f)}),
              ElementsAre("E1", "E2", "B1"));
  const PointGroup oh = CheckedGroup(BuiltInModel("cubic"));
  EXPECT_THAT((std::vector{LabelOf(oh, one), LabelOf(oh, px, py, pz), LabelOf(oh, dx2, dz2),
                           LabelOf(oh, dxy, dxz, dyz)}),
              ElementsAre("A1g", "T1u", "Eg", "T2g"));
  PointGroup d4h = oh;
  std::erase_if(d4h, [](const Eigen::Matrix3d& element) { return element(2, 2) == 0; });
  EXPECT_THAT(
      (std::vector{LabelOf(d4h, pz), LabelOf(d4h, dx2), LabelOf(d4h, dxy), LabelOf(d4h, px, py)}),
      ElementsAre("A2u", "B1g", "B2g", "Eu"));
}

}  // namespace
}  // namespace frg
