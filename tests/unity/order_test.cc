// Names and shapes of known orders: of eigenvectors written down here, and of flows.
#include <functional>

#include "server/solver/unity/results/shapes.h"
#include "tests/unity/solve.h"

namespace frg::unity {
namespace {

constexpr int kPairing = 0;
constexpr int kSpin = 1;
constexpr int kCharge = 2;
constexpr Complex kI(0, 1);

// A bond, with its length and the Cartesian components x and y of its direction.
struct Link {
  double OfLength(double wanted) const { return std::abs(length - wanted) < 0.01 ? 1 : 0; }
  double On(int orbital) const { return length == 0 && from == orbital && to == orbital ? 1 : 0; }

  int from, to;
  double length, x, y;
  Cell cell;
};
using Form = std::function<Complex(const Link&)>;

// Gives the name and the representation. `q` is in twelfths, and must be irreducible.
std::string Named(const System::Pointer& system, int channel, Cell q,
                  const std::vector<Form>& forms) {
  const Parameters parameters = At(system, {}, /*mu=*/-0.3, 12, 2.3);
  const Layout layout = OrThrow(LayoutOf(parameters));
  EXPECT_EQ(layout.stars()[layout.StarOf(q)].point, q);
  Eigen::MatrixXcd vectors(layout.bonds().size(), forms.size());
  for (int b = 0; b < vectors.rows(); ++b) {
    const Bond& bond = layout.bonds()[b];
    const Eigen::Vector3d along = layout.lattice().Along(bond);
    const Link link{
        bond.from, bond.to, along.norm(), along.normalized().x(), along.normalized().y(),
        bond.cell};
    for (int j = 0; j < vectors.cols(); ++j) vectors(b, j) = forms[j](link);
  }
  vectors.colwise().normalize();
  orders::Namer namer(OrThrow(system->Evaluate({})), parameters.mu, parameters.level->bands,
                      *parameters.level->skeleton);
  const Order order =
      NameOrder(namer, layout, {channel, layout.StarOf(q), layout.mesh().Fraction(q), -1, vectors});
  return order.name.label + " " + order.representation;
}

std::string Named(const std::string& system, int channel, Cell q, const std::vector<Form>& forms) {
  return Named(OrThrow(BuiltInSystem(system)), channel, q, forms);
}

Complex OnSite(const Link& b) { return b.length == 0 && b.from == b.to ? 1 : 0; }
Complex Px(const Link& b) { return b.OfLength(1) * b.x; }
Complex Py(const Link& b) { return b.OfLength(1) * b.y; }
Complex Dx2(const Link& b) { return b.OfLength(1) * (b.x * b.x - b.y * b.y); }
Complex Dxy(const Link& b) { return b.length < 1.5 ? b.x * b.y : 0; }
Complex Staggered(const Link& b) { return b.On(0) - b.On(1); }

TEST(UnityNames, OfSuperconductors) {
  EXPECT_EQ(Named("square", kPairing, {}, {OnSite}), "sc_s A1");
  EXPECT_EQ(Named("square", kPairing, {}, {[](auto b) { return b.OfLength(1); }}), "sc_s A1");
  EXPECT_EQ(Named("square", kPairing, {}, {Px, Py}), "sc_p E");
  EXPECT_EQ(Named("square", kPairing, {}, {Dx2}), "sc_d B1");
  EXPECT_EQ(Named("square", kPairing, {}, {Dxy}), "sc_dxy B2");
  EXPECT_EQ(
      Named("square", kPairing, {}, {[](auto b) { return b.x * b.y * (b.x * b.x - b.y * b.y); }}),
      "sc_g A2");
  EXPECT_EQ(Named("square", kPairing, {{6, 6}}, {OnSite}), "pdw A1");
  const Form f = [](auto b) { return b.OfLength(1) * b.x * (b.x * b.x - 3 * b.y * b.y); };
  for (const char* lattice : {"triangular", "honeycomb"}) {
    EXPECT_EQ(Named(lattice, kPairing, {}, {Px, Py}), "sc_p E1");
    EXPECT_EQ(Named(lattice, kPairing, {}, {Dx2, [](auto b) { return b.OfLength(1) * b.x * b.y; }}),
              "sc_d E2");
    EXPECT_EQ(Named(lattice, kPairing, {}, {f}), "sc_f B1");
  }
  // Orbitals take part in rotations.
  EXPECT_EQ(Named("pnictide", kPairing, {}, {OnSite}), "sc_s A1");
  EXPECT_EQ(Named("pnictide", kPairing, {}, {Staggered}), "sc_d B1");
  EXPECT_EQ(
      Named("pnictide", kPairing, {}, {[](auto b) { return b.OfLength(0) * (b.to - b.from); }}),
      "sc_g_triplet A2");
  EXPECT_EQ(Named("cubic", kPairing, {},
                  {Dx2, [](auto b) { return b.OfLength(1) * (2 - 3 * (b.x * b.x + b.y * b.y)); }}),
            "sc_d Eg");
  const Form singlet = [](auto b) { return b.to - b.from; };
  EXPECT_EQ(Named("rashba", kPairing, {}, {[&](auto b) { return singlet(b) * Dx2(b); }}),
            "sc_d B1");
  EXPECT_EQ(Named("rashba", kPairing, {}, {[&](auto b) { return singlet(b) * b.OfLength(0); }}),
            "sc_s A1");
}

TEST(UnityNames, DoNotDependOnTheOrbitalsPhases) {
  const auto with_phase = [](const std::string& key) {
    return Parsed(absl::StrCat(R"(lattice = [[1, 0], [0, 1]]
      orbitals = { a = [0, 0], b = [0, 0] }
      interaction = [{ kind = "hubbard", value = 1 }]
      hopping = [
        { between = ["a", "a"], neighbour = 1, value = -1 },
        { between = ["a", "b"], cell = [1, 1], )",
                               key, R"( = 0.3 },
        { between = ["a", "b"], cell = [-1, -1], )",
                               key, R"( = 0.3 },
        { between = ["a", "b"], cell = [1, -1], )",
                               key, R"( = -0.3 },
        { between = ["a", "b"], cell = [-1, 1], )",
                               key, " = -0.3 }]"));
  };
  EXPECT_EQ(Named(with_phase("value"), kPairing, {}, {OnSite}), "sc_s A1");
  EXPECT_EQ(Named(with_phase("imaginary"), kPairing, {}, {Staggered}), "sc_s A1");
  const Form between = [](auto b) { return b.OfLength(0) * (b.from != b.to); };
  EXPECT_EQ(Named(with_phase("value"), kCharge, {}, {between}), "nematic B2");
  EXPECT_EQ(Named(with_phase("imaginary"), kCharge, {}, {between}), "orbital_moment B2");
}

TEST(UnityNames, DoNotDependOnTheChoiceOfTheCell) {
  const auto with = [](const std::string& geometry) {
    return Parsed(geometry + "\nhopping = [{ neighbour = 1, value = -1 }]");
  };
  const System::Pointer skew = with("lattice = [[1, 0], [1, 1]]\norbitals = { s = [0, 0] }");
  EXPECT_THAT(Named(skew, kSpin, {{6, 0}}, {OnSite}), testing::StartsWith("af "));
  EXPECT_THAT(Named(skew, kSpin, {{0, 6}}, {OnSite}), testing::StartsWith("sdw "));
  EXPECT_THAT(Named(skew, kPairing, {}, {Dx2}), testing::StartsWith("sc_d "));
  EXPECT_THAT(Named(skew, kPairing, {}, {Dxy}), testing::StartsWith("sc_dxy "));
  const System::Pointer rhombic = with("lattice = [[1, 0], [0.2, 1]]\norbitals = { s = [0, 0] }");
  EXPECT_THAT(Named(rhombic, kSpin, {{6, 6}}, {OnSite}), testing::StartsWith("af "));

  const System::Pointer doubled =
      with("lattice = [[1, 1], [-1, 1]]\norbitals = { a = [0, 0], b = [0.5, 0.5] }");
  const Form on_bonds = [](auto b) { return b.OfLength(0.707) * (b.x * b.x - b.y * b.y); };
  const Form on_diagonals = [](auto b) { return b.OfLength(1) * b.x * b.y; };
  EXPECT_THAT(Named(doubled, kPairing, {}, {on_bonds}), testing::StartsWith("sc_d "));
  EXPECT_THAT(Named(doubled, kPairing, {}, {on_diagonals}), testing::StartsWith("sc_dxy "));
}

TEST(UnityNames, TellDFromSWhereSymmetryDoesNot) {
  const System::Pointer stretched = Parsed(R"(lattice = [[1, 0], [0, 1]]
    orbitals = { s = [0, 0] }
    hopping = [{ neighbour = 1, value = -1 }, { between = ["s", "s"], cell = [1, 0], value = 0.1 }])");
  EXPECT_EQ(Named(stretched, kPairing, {}, {[](auto b) { return Dx2(b) + 0.2 * OnSite(b); }}),
            "sc_d A1");
  EXPECT_EQ(Named(stretched, kPairing, {}, {[](auto b) { return 0.2 * Dx2(b) + OnSite(b); }}),
            "sc_s A1");
}

TEST(UnityNames, OfMagnets) {
  EXPECT_EQ(Named("square", kSpin, {}, {OnSite}), "fm A1");
  EXPECT_EQ(Named("square", kSpin, {{0, 1}}, {OnSite}), "fm A'");
  EXPECT_EQ(Named("square", kSpin, {{0, 2}}, {OnSite}), "sdw A'");
  EXPECT_EQ(Named("square", kSpin, {{6, 6}}, {OnSite}), "af A1");
  EXPECT_EQ(Named("square", kSpin, {{5, 6}}, {OnSite}), "af A'");
  EXPECT_EQ(Named("square", kSpin, {{4, 6}}, {OnSite}), "sdw A'");
  EXPECT_EQ(Named("square", kSpin, {{0, 6}}, {OnSite}), "sdw A1");
  EXPECT_EQ(Named("square", kSpin, {}, {Dx2}), "spin_nematic B1");
  EXPECT_EQ(Named("square", kSpin, {{6, 6}}, {Dx2}), "spin_current B1");
  EXPECT_EQ(Named("triangular", kSpin, {{4, 8}}, {OnSite}), "af A1");
  EXPECT_EQ(Named("triangular", kSpin, {{0, 6}}, {OnSite}), "sdw A1");
  EXPECT_EQ(Named("honeycomb", kSpin, {}, {Staggered}), "af B2");
  EXPECT_EQ(Named("kagome", kSpin, {}, {OnSite}), "fm A1");
  EXPECT_EQ(Named("emery", kSpin, {}, {[](auto b) { return b.On(0); }}), "fm A1");
  EXPECT_EQ(Named("rashba", 1, {{6, 6}}, {Staggered}), "af A1");
  EXPECT_EQ(Named("rashba", 1, {{6, 6}}, {OnSite}), "cdw A1");
}

TEST(UnityNames, OfChargeOrders) {
  EXPECT_EQ(Named("square", kCharge, {}, {OnSite}), "phase_separation A1");
  EXPECT_EQ(Named("square", kCharge, {}, {Dx2}), "pomeranchuk B1");
  EXPECT_EQ(Named("square", kCharge, {{6, 6}}, {OnSite}), "cdw A1");
  EXPECT_EQ(Named("square", kCharge, {{6, 6}}, {Dx2}), "ddw B1");
  EXPECT_EQ(Named("square", kCharge, {{6, 6}}, {Px, Py}), "bond_order E");
  EXPECT_EQ(Named("honeycomb", kCharge, {}, {Staggered}), "cdw B2");
  const Form haldane = [](auto b) {
    return kI * b.OfLength(1) * (1.0 - 2 * b.from) * b.x * (b.x * b.x - 3 * b.y * b.y);
  };
  EXPECT_EQ(Named("honeycomb", kCharge, {}, {haldane}), "loop_current A2");
  EXPECT_EQ(Named("pnictide", kCharge, {}, {Staggered}), "nematic B1");
  EXPECT_EQ(Named("pnictide", kCharge, {{6, 6}}, {Staggered}), "orbital_order B1");
  EXPECT_EQ(Named("emery", kCharge, {}, {[](auto b) { return b.On(1) - b.On(2); }}), "nematic B1");
  EXPECT_EQ(Named("emery", kCharge, {}, {[](auto b) { return 2 * b.On(0) - b.On(1) - b.On(2); }}),
            "charge_transfer A1");
}

TEST(UnityNames, OfFlowsToKnownOrders) {
  const auto title = [](const Parameters& parameters) {
    return Solve(parameters).orders.at(0).name.title;
  };
  EXPECT_EQ(title(At("square", {}, 0, 12, 1)), "antiferromagnet");
  EXPECT_EQ(title(At("square", {{"tprime", -0.25}}, -1, 12, 2)), "d-wave singlet superconductor");
  EXPECT_EQ(title(At("square", {{"tprime", -0.45}}, -1.8, 12, 2)), "ferromagnet");
  EXPECT_EQ(title(At("square", {{"u", 1}, {"v1", -1}, {"j", -1}}, -2.5, 12, 1)),
            "p-wave triplet superconductor, a doublet");
  EXPECT_EQ(title(At("triangular", {{"j", 1}}, 1.6, 12, 1)),
            "d-wave singlet superconductor, a doublet");
  EXPECT_EQ(title(At("triangular", {{"u", 12}}, 0.83, 12, 1)), "120-degree antiferromagnet");
  EXPECT_EQ(title(At("honeycomb", {{"u", 4.2}}, 0, 12, 1)), "antiferromagnet within the cell");
  EXPECT_EQ(title(At("honeycomb", {{"u", 0}, {"v1", 0.7}}, 0, 12, 1)),
            "charge order within the cell");
  EXPECT_EQ(title(At("kagome", {{"v1", 1.5}}, 0, 12, 1)), "charge bond order");
}

// At half filling, the attractive model's pairing and density wave are one order.
TEST(UnityNames, ACloseRunnerUpCompetes) {
  std::set<std::string> names;
  for (const Order& order : Solve(At("square", {{"u", -3}}, 0, 12, 1)).orders) {
    names.insert(order.name.label);
  }
  EXPECT_THAT(names, ElementsAre("cdw", "sc_s"));
  for (double mu : {-1e-5, 0.0, 1e-5}) {
    EXPECT_EQ(Solve(At("square", {{"u", -3}}, mu, 12, 1)).leading(), "sc_s");
  }
}

TEST(UnityShapes, TheGapFollowsItsFormFactor) {
  const Parameters parameters = At("square", {{"tprime", -0.25}}, -1, 12, 1);
  const Model model = OrThrow(parameters.system->Evaluate(parameters.values));
  const std::vector<FermiPoint> points = FermiSurface(model, -0.7, 24);
  const std::vector<Complex> gaps =
      GapOnFermiSurface(model, OrThrow(LayoutOf(parameters)),
                        Solve(parameters).orders.at(0).eigenvectors.col(0), points);
  const auto form = [&](size_t i) {
    return (PhaseFactor(points[i].k[0]) - PhaseFactor(points[i].k[1])).real();
  };
  ASSERT_GT(points.size(), 20);
  for (size_t i = 0; i < points.size(); ++i) {
    EXPECT_LT(std::abs(gaps[i] * form(0) - gaps[0] * form(i)), 1e-4);
  }
}

TEST(UnityShapes, OnSitePairsHaveOneGapOnAllSheets) {
  const Parameters parameters = At("kagome", {}, 0, 6, 0.5);
  const Layout layout = OrThrow(LayoutOf(parameters));
  Eigen::VectorXcd vector = Eigen::VectorXcd::Zero(layout.bonds().size());
  for (int a = 0; a < 3; ++a) vector[layout.bonds().Find({a, a, {}})] = 1;
  const Model model = BuiltInModel("kagome");
  for (Complex gap : GapOnFermiSurface(model, layout, vector, FermiSurface(model, -0.4, 12))) {
    EXPECT_LT(std::abs(gap - 1.0), 1e-9);
  }
}

TEST(UnityShapes, PatternsShowNeelOrderAndConservedCurrents) {
  const Parameters parameters = At("square", {}, 0, 6, 1);
  const Layout layout = OrThrow(LayoutOf(parameters));
  const Order neel = Solve(parameters).orders.at(0);
  const orders::Wave spins = WaveOf(layout, kParticleHole, neel.q, kI * neel.eigenvectors.col(0));
  for (const auto& piece :
       PatternOnLattice(*parameters.model(), layout, spins, true, Mesh::Even(2, 2))) {
    EXPECT_NEAR(std::abs(piece.amplitude.real()), piece.start == piece.end ? 1 : 0, 1e-4);
  }
  Eigen::VectorXcd flux(layout.bonds().size());
  for (int b = 0; b < flux.size(); ++b) {
    flux[b] = std::abs(layout.bonds()[b].cell[0]) - std::abs(layout.bonds()[b].cell[1]);
  }
  double outflow = 0;
  const Eigen::Vector3d site(1, 1, 0);
  for (const auto& piece :
       PatternOnLattice(*parameters.model(), layout, WaveOf(layout, kParticleHole, neel.q, flux),
                        false, Mesh::Even(2, 3))) {
    EXPECT_NEAR(std::abs(piece.amplitude.imag()), piece.start == piece.end ? 0 : 1, 1e-9);
    outflow +=
        piece.amplitude.imag() * ((piece.start == site ? 1 : 0) - (piece.end == site ? 1 : 0));
  }
  EXPECT_NEAR(outflow, 0, 1e-9);
}

}  // namespace
}  // namespace frg::unity
