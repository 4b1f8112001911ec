// What must change nothing.
#include "tests/parquet/solve.h"

namespace frg::parquet {
namespace {

constexpr const char* kChain = R"toml(
lattice = [[1]]
orbitals = { a = [0] }
hopping = [{ neighbour = 1, value = -1 }, { neighbour = 2, value = 0.2 }]
interaction = [
  { kind = "hubbard", value = 1.5 },
  { kind = "density", neighbour = 1, value = 0.3 },
  { kind = "exchange", neighbour = 1, value = 0.2 },
]
)toml";

void ExpectEqual(const Values& a, const Values& b, const std::vector<std::string>& names) {
  for (const std::string& name : names) EXPECT_NEAR(a.at(name) / b.at(name), 1, 2e-3) << name;
}

TEST(ParquetInvariance, DoublingTheCell) {
  std::string doubled = kChain;
  doubled.replace(doubled.find("a = [0]"), 7, "a = [0], b = [0.5]");
  const Values small = ValuesOf(kChain, "filling=0.8 temperature=0.5 mesh=12 range=1");
  Values large = ValuesOf(doubled, "filling=1.6 temperature=0.5 mesh=6 range=0.5");
  large["energy"] /= 2;
  ExpectEqual(small, large,
              {"chemical_potential", "energy", "chi_spin", "chi_charge", "im_sigma_local"});
}

TEST(ParquetInvariance, ExchangingParticlesAndHoles) {
  const Values particles = ValuesOf("square", "u=2 tprime=-0.2 filling=0.8 temperature=0.3 mesh=6");
  Values holes = ValuesOf("square", "u=2 tprime=0.2 filling=1.2 temperature=0.3 mesh=6");
  holes["chemical_potential"] = 2 - holes["chemical_potential"];
  holes["double_occupancy"] -= 0.2;
  ExpectEqual(particles, holes,
              {"chemical_potential", "double_occupancy", "chi_spin", "chi_charge",
               "chi_pair_at_rest", "im_sigma_local", "pairing_eigenvalue"});
}

// For one spin alone, that turns U into -U, and spins into charges and pairs.
TEST(ParquetInvariance, ReversingTheInteractionAtHalfFilling) {
  const Values repulsive = ValuesOf("square", "u=2 filling=1 temperature=0.3 mesh=6");
  const Values attractive = ValuesOf("square", "u=-2 filling=1 temperature=0.3 mesh=6");
  EXPECT_NEAR(repulsive.at("chemical_potential"), 1, 1e-4);
  EXPECT_NEAR(attractive.at("chi_charge") / repulsive.at("chi_spin"), 4, 0.01);
  EXPECT_NEAR(attractive.at("chi_pair_at_rest") / repulsive.at("chi_spin"), 2, 0.005);
  ExpectEqual(repulsive, attractive, {"im_sigma_local", "im_sigma_x"});
}

TEST(ParquetInvariance, TurningSymmetryOff) {
  // Rotations mix the orbitals of the first, and move the sites of the second across cells.
  const std::vector<std::pair<Model, double>> cases = {
      {OrThrow(Parsed(kTriangularSp)->Evaluate({{"u", 1.5}})), 0},
      {BuiltInModel("honeycomb", {{"u", 1.5}, {"v1", 0.3}}), 0.6}};
  for (const auto& each : cases) {
    const Model& model = each.first;
    const auto with = [&](const std::vector<Operation>& symmetry) {
      const Descent descent(
          Setting({model, symmetry, Mesh::Even(2, 3),
                   OrThrow(model.lattice.BondsWithin(each.second + kRangeMargin))},
                  1.7, false));
      return Measure(OrThrow(descent.Solve(1, 0.02)));
    };
    ExpectEqual(with(FindSymmetry(model)), with({IdentityOperation(model.lattice)}),
                {"energy", "chi_spin", "chi_charge", "chi_pair_at_rest", "im_sigma_x"});
  }
}

TEST(ParquetInvariance, ChangingTheUnitOfEnergy) {
  const Values plain = ValuesOf("square", "u=2 filling=0.9 temperature=0.3 mesh=6");
  Values scaled = ValuesOf("square", "t=1000 u=2000 filling=0.9 temperature=300 mesh=6");
  scaled["chi_spin"] *= 1000;
  scaled["energy"] /= 1000;
  ExpectEqual(plain, scaled, {"chi_spin", "energy", "quasiparticle_weight", "method_error"});
}

}  // namespace
}  // namespace frg::parquet
