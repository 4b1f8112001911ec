// Bands, paths and fillings, against closed forms.
#include "server/system/bands.h"

#include <numbers>

#include "server/system/zone.h"
#include "tests/support/helpers.h"
#include "tests/system/systems.h"

namespace frg {
namespace {

using std::numbers::pi;

std::shared_ptr<const StateCount> StatesOf(const std::string& name,
                                           const ParameterValues& values = {}) {
  return OrThrow(OrThrow(BuiltInSystem(name))->States(values));
}

TEST(Bands, MatchClosedForms) {
  const Eigen::Vector3d k(0.13, 0.31, 0);
  const double x = 2 * pi * k[0];
  const double y = 2 * pi * k[1];
  const double nearest = -2 * (std::cos(x) + std::cos(y));
  EXPECT_NEAR(Energies(BuiltInModel("square", {{"tprime", -0.3}, {"tsecond", 0.1}}), k)[0],
              nearest + 1.2 * std::cos(x) * std::cos(y) - 0.2 * (std::cos(2 * x) + std::cos(2 * y)),
              1e-12);
  const double root = std::sqrt(3 + 2 * (std::cos(x) + std::cos(y) + std::cos(x - y)));
  EXPECT_TRUE(Energies(BuiltInModel("honeycomb"), k).isApprox(Eigen::Vector2d(-root, root)));
  EXPECT_TRUE(
      Energies(BuiltInModel("kagome"), k).isApprox(Eigen::Vector3d(-1 - root, -1 + root, 2)));
  const Eigen::Matrix2cd rashba =
      nearest * Pauli(0) + 0.4 * (std::sin(x) * Pauli(2) - std::sin(y) * Pauli(1));
  EXPECT_TRUE(BuiltInModel("rashba").Hamiltonian(k).isApprox(rashba));
}

TEST(Bands, OnAMeshAreThoseAtItsPoints) {
  for (int dimension = 1; dimension <= 3; ++dimension) {
    const Model model =
        OrThrow(Sketch::Random(dimension, dimension, 2, false).Build()->Evaluate({}));
    const Mesh mesh = Mesh::Even(dimension, 5);
    const Eigen::MatrixXd energies = EnergiesOnMesh(model, mesh);
    for (int i = 0; i < mesh.size(); ++i) {
      EXPECT_TRUE(energies.col(i).isApprox(Energies(model, mesh.Fraction(mesh.Point(i)))));
    }
  }
}

TEST(Bands, TheEnergyUnitIsTheBandwidthToTwoDigits) {
  for (const auto& [name, unit] : {std::pair{"square", 8},
                                   {"triangular", 9},
                                   {"honeycomb", 6},
                                   {"kagome", 6},
                                   {"cubic", 12},
                                   {"pnictide", 12}}) {
    EXPECT_EQ(OrThrow(BuiltInSystem(name))->bandwidth(), unit) << name;
  }
}

TEST(Bands, TheFermiSurfaceLiesAtMuInTheFirstZone) {
  const Model model = BuiltInModel("pnictide");
  std::set<int> bands;
  for (const auto& [k, band] : FermiSurface(model, 1.54, 32)) {
    EXPECT_NEAR(Energies(model, k)[band], 1.54, 1e-6);
    EXPECT_LE(k.cwiseAbs().maxCoeff(), 0.5 + 1e-9);
    bands.insert(band);
  }
  EXPECT_THAT(bands, ElementsAre(0, 1));
}

TEST(Path, VisitsTheUsualCorners) {
  const auto corners = [](const Model& model) {
    std::map<std::string, double> lowest;
    for (const PathPoint& point : HighSymmetryPath(model.lattice)) {
      if (!point.label.empty()) {
        lowest[point.label] = std::round(Energies(model, point.k)[0] * 1e9) / 1e9;
      }
    }
    return lowest;
  };
  using Corners = std::map<std::string, double>;
  EXPECT_EQ(corners(BuiltInModel("square")), (Corners{{"G", -4}, {"X", 0}, {"M", 4}}));
  EXPECT_EQ(corners(BuiltInModel("honeycomb")), (Corners{{"G", -3}, {"M", -1}, {"K", 0}}));
  EXPECT_EQ(corners(BuiltInModel("cubic")), (Corners{{"G", -6}, {"X", -2}, {"M", 2}, {"R", 6}}));
  const auto nearest = [](const std::string& lattice, const std::string& position) {
    return OrThrow(Parsed(absl::StrCat("lattice = ", lattice, "\norbitals = { s = ", position,
                                       " }\nhopping = [{ neighbour = 1, value = -1 }]"))
                       ->Evaluate({}));
  };
  EXPECT_EQ(corners(nearest("[[1, 0], [-0.5, 0.866025]]", "[0, 0]")),
            (Corners{{"G", -6}, {"M", 2}, {"K", 3}}));
  EXPECT_EQ(corners(nearest("[[-1, 1, 1], [1, -1, 1], [1, 1, -1]]", "[0, 0, 0]")),
            (Corners{{"G", -8}, {"H", 8}, {"N", 0}, {"P", 0}}));
  const Corners fcc = corners(nearest("[[0, 1, 1], [1, 0, 1], [1, 1, 0]]", "[0, 0, 0]"));
  EXPECT_THAT(fcc, testing::IsSupersetOf(Corners{{"G", -12}, {"X", 4}, {"W", 4}, {"L", 0}}));
  EXPECT_NEAR(HighSymmetryPath(BuiltInModel("square").lattice).back().distance,
              pi * (2 + std::sqrt(2)), 1e-12);
}

TEST(Path, HoldsEveryPointOfAMeshThatLiesOnIt) {
  const auto count = [](const char* system, const Mesh& mesh) {
    return MeshPointsOnPath(PathCorners(BuiltInModel(system).lattice), mesh).size();
  };
  EXPECT_EQ(count("square", Mesh::Even(2, 24)), 1 + 12 + 12 + 12);
  // X and M fall between the points, and so does the leg that joins them.
  EXPECT_EQ(count("square", Mesh::Even(2, 7)), 4 + 0 + 4);
  EXPECT_EQ(count("square", {{12, 8, 1}}), 1 + 6 + 4 + 2);
  // K is no point of this mesh.
  EXPECT_EQ(count("honeycomb", Mesh::Even(2, 16)), 1 + 8 + 2 + 6);
}

// The part of a chain's band -2 t cos k below `mu`.
double ChainFraction(double mu, double t) {
  return std::acos(std::clamp(-mu / (2 * t), -1.0, 1.0)) / pi;
}

TEST(Filling, MatchesIntegralsThatAreExactAlongOneDirection) {
  for (double mu : {-2.5, -1.2, -1.15, 0.7}) {
    constexpr int kLines = 100'000;
    double square = 0;
    for (int i = 0; i < kLines; ++i) {
      const double cosine = std::cos(pi * (i + 0.5) / kLines);
      square += 2 * ChainFraction(mu + 2 * cosine, 1 - 0.6 * cosine) / kLines;
    }
    EXPECT_NEAR(StatesOf("square", {{"tprime", -0.3}})->Filling(mu), square,
                mu == -1.2 ? 3e-4 : 2e-5)
        << mu;
    const Mesh plane = Mesh::Even(2, 500);
    double cubic = 0;
    for (int i = 0; i < plane.size(); ++i) {
      const Eigen::Vector3d k = 2 * pi * plane.Fraction(plane.Point(i));
      cubic += 2 * ChainFraction(mu + 2 * std::cos(k[0]) + 2 * std::cos(k[1]), 1) / plane.size();
    }
    EXPECT_NEAR(StatesOf("cubic")->Filling(mu), cubic, 1e-4) << mu;
  }
  const auto chain = OrThrow(
      Parsed("lattice = [[1]]\norbitals = { s = [0] }\nhopping = [{ neighbour = 1, value = -1 }]")
          ->States({}));
  EXPECT_NEAR(chain->Filling(0.5), 2 * ChainFraction(0.5, 1), 1e-6);
  EXPECT_NEAR(chain->DensityOfStates(0, 0.01), 1 / pi, 1e-4);
}

TEST(Filling, FindsMu) {
  EXPECT_EQ(OrThrow(StatesOf("square")->ChemicalPotential(1)), 0);
  EXPECT_EQ(OrThrow(StatesOf("honeycomb")->ChemicalPotential(2)), 0);
  EXPECT_NEAR(OrThrow(StatesOf("kagome")->ChemicalPotential(2.5)), 0, 2e-4);
  EXPECT_NEAR(OrThrow(StatesOf("triangular")->ChemicalPotential(1.5)), 2, 2e-4);
  EXPECT_NEAR(StatesOf("nickelate")->Filling(0), 3, 0.03);
  const auto rashba = StatesOf("rashba");
  EXPECT_NEAR(rashba->Filling(OrThrow(rashba->ChemicalPotential(0.7))), 0.7, 1e-6);
  EXPECT_NEAR(rashba->Filling(0), 1, 1e-6);
}

TEST(Filling, TakesTheMiddleOfAGapAndHalfOfAFlatBand) {
  const System::Pointer gapped = Parsed(R"(
    lattice = [[1]]
    orbitals = { a = [0], b = [0.5] }
    hopping = [{ neighbour = 1, value = -1 }, { between = ["a", "a"], value = 3 }])");
  EXPECT_EQ(OrThrow(OrThrow(gapped->States({}))->ChemicalPotential(2)), 1.5);
  EXPECT_EQ(OrThrow(StatesOf("kagome")->ChemicalPotential(5)), 2);
  EXPECT_THAT(
      MessageOf(StatesOf("kagome")->ChemicalPotential(4.5).status()),
      HasSubstr("must not lie in a flat band unless that is half full: it holds 4 to 6 at mu = 2"));
  // A level that a band crosses, where that has a third of its states.
  const System::Pointer crossed = Parsed(R"(
    lattice = [[1]]
    orbitals = { c = [0], f = [0] }
    hopping = [{ between = ["c", "c"], cell = [1], value = -1 }, { between = ["f", "f"], value = -1 }])");
  EXPECT_NEAR(OrThrow(crossed->States({}))->Filling(-1), 1 + 2.0 / 3, 1e-5);
  EXPECT_EQ(MessageOf(StatesOf("kagome")->ChemicalPotential(6).status()),
            "filling is 6, but must lie strictly between 0 and 6");
}

}  // namespace
}  // namespace frg
