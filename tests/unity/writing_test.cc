// The same physics gets the same name and scale, however its file is written.
// To search further: unity_tests --gtest_filter='*Rewritten*' --gtest_random_seed=N
#include <Eigen/LU>
#include <random>

#include "server/solver/unity/request.h"
#include "server/solver/unity/truncation.h"
#include "tests/unity/solve.h"

namespace frg::unity {
namespace {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  double Between(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_()) / std::mt19937::max();
  }
  int Below(int count) { return static_cast<int>(engine_() % count); }

 private:
  std::mt19937 engine_;
};

struct Physics {
  std::string system;
  ParameterValues values;
  double mu;
  double hop_range;
};

// Each family has another kind of order.
Physics RandomPhysics(int family, Dice& dice) {
  const auto any = [&](double low, double high) { return dice.Between(low, high); };
  const double tprime = any(-0.27, -0.23);
  const std::vector<Physics> families = {
      {"square", {{"u", any(3, 4)}, {"tprime", any(-0.1, 0)}}, any(-0.2, 0), 1},
      {"square", {{"u", any(3, 3.3)}, {"tprime", tprime}}, 4 * tprime, 1.5},
      {"square", {{"u", any(3, 4)}, {"tprime", -0.47}}, -1.88, 1},
      {"square", {{"u", any(-4, -2)}}, any(-2, -0.5), 1},
      {"square", {{"u", 1}, {"v1", any(-1.1, -0.9)}, {"j", -1}}, any(-2.7, -2.3), 1},
      {"square", {{"u", 2}, {"v1", any(0.6, 0.8)}}, 0, 1},
      {"triangular", {{"j", any(0.8, 1.2)}}, any(1.4, 1.7), 1},
      {"triangular", {{"u", any(11, 12)}}, 0.83, 1},
      {"honeycomb", {{"u", any(4, 4.5)}}, 0, 1},
      {"honeycomb", {{"u", 0}, {"v1", any(0.6, 0.8)}}, 0, 1},
      {"honeycomb", {{"u", any(3.5, 4)}}, 1, 1},
      {"kagome", {{"u", 2}, {"v1", any(2, 2.2)}}, 0, 0.5},
      {"kagome", {{"u", any(5.5, 6)}}, 0, 0.5},
      {"pnictide", {{"u", any(-2.5, -2)}, {"hund", 0}}, 1.5, 1},
      {"emery", {{"u", any(3.3, 3.7)}}, 1.38, 0.5}};
  return families.at(family);
}
constexpr int kFamilies = 15;

Sketch SketchOf(const Model& model) {
  Sketch sketch{model.lattice.dimension, model.lattice.vectors};
  for (const Orbital& orbital : model.lattice.orbitals)
    sketch.positions.push_back(orbital.position);
  const int size = model.lattice.size();
  for (const auto& [cell, hopping] : model.hoppings) {
    for (int i = 0; i < hopping.size(); ++i) {
      const Bond bond{i % size, i / size, cell};
      if (hopping(i) != 0.0 && bond >= bond.Reversed())
        sketch.hoppings.push_back({"", bond, hopping(i)});
    }
  }
  // V(a,b,a,b) is the density's W - J / 4, and V(a,b,b,a) is -J / 2.
  for (const auto& [sites, value, term] : model.vertex) {
    const Bond bond{sites[0].orbital, sites[1].orbital, sites[1].cell - sites[0].cell};
    if (bond == bond.Reversed()) sketch.interactions.push_back({"hubbard", bond, value});
    if (bond <= bond.Reversed()) continue;
    const bool is_direct = sites[2] == sites[0];
    sketch.interactions.push_back({"density", bond, is_direct ? value : -value / 2});
    if (!is_direct) sketch.interactions.push_back({"exchange", bond, -2 * value});
  }
  return sketch;
}

// The new lattice vectors are the columns of `cell`.
Sketch InCell(const Sketch& sketch, const Eigen::Matrix3i& cell) {
  const Eigen::Matrix3d inverse = cell.cast<double>().inverse();
  const auto outer = [&](Cell at) {
    return Cell::Nearest(((inverse * at.vector()).array() + 1e-6).floor());
  };
  std::vector<Cell> inner;
  const Mesh box = Mesh::Even(sketch.dimension, 9);
  for (int i = 0; i < box.size(); ++i) {
    const Cell at = box.Point(i) - box.Point(box.size() / 2);
    if (outer(at) == Cell{}) inner.push_back(at);
  }
  const int size = static_cast<int>(sketch.positions.size());
  Sketch larger{sketch.dimension, sketch.vectors * cell.cast<double>()};
  for (int copy = 0; copy < std::ssize(inner); ++copy) {
    for (const Eigen::Vector3d& x : sketch.positions) {
      larger.positions.emplace_back(inverse * (x + inner[copy].vector()));
    }
    const auto placed = [&](Sketch::Term term) {
      const Cell end = inner[copy] + term.bond.cell;
      const auto other = std::ranges::find(inner, end - cell * outer(end)) - inner.begin();
      term.bond = {copy * size + term.bond.from, static_cast<int>(other) * size + term.bond.to,
                   outer(end)};
      return term;
    };
    for (const auto& term : sketch.hoppings) larger.hoppings.push_back(placed(term));
    for (const auto& term : sketch.interactions) larger.interactions.push_back(placed(term));
  }
  return larger;
}

// Terms that repeat a pair add up, but must all name it in the same direction.
void Orient(Sketch& sketch) {
  for (auto* terms : {&sketch.hoppings, &sketch.interactions}) {
    for (Sketch::Term& term : *terms) {
      if (term.bond < term.bond.Reversed())
        term = {term.kind, term.bond.Reversed(), std::conj(term.value)};
    }
  }
}

void Embed(Sketch& sketch, Dice& dice) {
  Eigen::Matrix3d stretch = Eigen::Matrix3d::Identity();
  stretch(0, 1) = dice.Between(-1, 1);
  stretch(1, 1) = std::exp(dice.Between(-2, 2));
  sketch.vectors = stretch * sketch.vectors;
  const bool collapses = dice.Below(3) == 0;
  for (Eigen::Vector3d& position : sketch.positions) {
    for (double& x : position.head(sketch.dimension))
      x = collapses ? 0 : x + dice.Between(-0.7, 0.7);
  }
}

void Rephase(Sketch& sketch, Dice& dice) {
  std::vector<Complex> phases;
  while (phases.size() < sketch.positions.size()) phases.push_back(PhaseFactor(dice.Between(0, 1)));
  for (auto& [kind, bond, value] : sketch.hoppings) {
    if (bond.from != bond.to) value *= phases[bond.from] * std::conj(phases[bond.to]);
  }
}

void AddFarBand(Sketch& sketch, Dice& dice) {
  const int far = static_cast<int>(sketch.positions.size());
  sketch.positions.emplace_back(dice.Between(0, 1), dice.Between(0, 1), 0);
  sketch.hoppings.push_back({"", {far, far, {}}, std::exp(dice.Between(4, 7))});
  sketch.hoppings.push_back({"", {far, far, {{1, 0, 0}}}, dice.Between(-1, 1)});
  sketch.hoppings.push_back({"", {far, 0, {}}, 0.02});
}

void Perturb(Sketch& sketch, Dice& dice, bool with_spin) {
  constexpr double kTiny = 1e-5;
  for (Sketch::Term& term : sketch.hoppings) term.value *= 1 + dice.Between(-kTiny, kTiny);
  sketch.hoppings.push_back({"", {0, 0, {}}, kTiny});
  if (!with_spin) return;
  sketch.hoppings.push_back({"x", {0, 0, {}}, kTiny});
  sketch.hoppings.push_back({"y", {0, 0, {{1, 0, 0}}}, {0, kTiny}});
}

Parameters ParametersOf(const Sketch& sketch, const Physics& physics, Mesh mesh) {
  Parameters parameters = OrThrow(Parameters::Defaults(sketch.Build(), {}, physics.mu));
  SetHopRange(physics.hop_range, parameters);
  parameters.mesh = mesh;
  parameters.scale_min = 0.001;
  return parameters;
}

class Rewritten : public testing::TestWithParam<int> {};

TEST_P(Rewritten, ASystemKeepsItsNameAndScale) {
  Dice dice(GetParam() + 1000 * GTEST_FLAG_GET(random_seed));
  const Physics physics = RandomPhysics(GetParam() % kFamilies, dice);
  Sketch sketch = SketchOf(BuiltInModel(physics.system, physics.values));
  const bool is_small = sketch.positions.size() == 1;
  const int choice = dice.Below(is_small ? 6 : 4);
  const Parameters plain = ParametersOf(sketch, physics, Mesh::Even(2, choice < 4 ? 12 : 24));
  const FlowResult expected = Solve(plain);
  ASSERT_TRUE(expected.diverged);

  // The first four meshes have the very wave vectors of the plain one, and the others about as
  // many.
  const std::vector<std::pair<std::array<int, 4>, Mesh>> cells = {
      {{1, 0, 0, 1}, {{12, 12, 1}}},  {{1, 1, 0, 1}, {{12, 12, 1}}},
      {{2, 0, 0, 1}, {{6, 12, 1}}},   {{1, 0, 0, 2}, {{12, 6, 1}}},
      {{1, -1, 1, 1}, {{18, 18, 1}}}, {{2, -1, 1, 1}, {{18, 18, 1}}}};
  Eigen::Matrix3i cell = Eigen::Matrix3i::Identity();
  cell.topLeftCorner<2, 2>() = Eigen::Matrix2i(cells[choice].first.data()).transpose();
  std::string how = absl::StrCat(physics.system, " in cell ", choice);
  const auto chosen = [&](const char* way) {
    const bool is_chosen = dice.Below(2) == 0;
    if (is_chosen) absl::StrAppend(&how, ", ", way);
    return is_chosen;
  };
  sketch = InCell(sketch, cell);
  if (chosen("embedded")) Embed(sketch, dice);
  if (chosen("with a far band")) AddFarBand(sketch, dice);
  if (chosen("perturbed")) Perturb(sketch, dice, sketch.positions.size() <= 2 && chosen("in spin"));
  if (chosen("rephased")) Rephase(sketch, dice);
  Orient(sketch);
  SCOPED_TRACE(how);

  Parameters other = ParametersOf(sketch, physics, cells[choice].second);
  const Cell extent = Extent(BondsOf(other));
  for (int i = 0; i < 2; ++i) {
    while (other.mesh.points[i] < FewestPoints(extent, i)) other.mesh.points[i] *= 2;
  }
  EXPECT_EQ(other.vstop, plain.vstop);
  const FlowResult found = Solve(other);
  ASSERT_TRUE(found.diverged);
  EXPECT_EQ(found.leading(), expected.leading());
  EXPECT_EQ(found.orders[0].name.title, expected.orders[0].name.title);
  EXPECT_NEAR(found.final_scale / expected.final_scale, 1, 0.02);
}

INSTANTIATE_TEST_SUITE_P(Seed, Rewritten, testing::Range(0, 3 * kFamilies));

}  // namespace
}  // namespace frg::unity
