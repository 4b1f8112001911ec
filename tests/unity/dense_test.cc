// Against a plain transcription of the equations, with a dense V(1,2,3,4) on a tiny torus. It
// shares with the solver only the model and the list of bonds.
#include <Eigen/LU>
#include <numbers>

#include "server/solver/unity/equation/equation.h"
#include "tests/unity/solve.h"

namespace frg::unity {
namespace {

class DenseFlow {
 public:
  using Matrix = Eigen::MatrixXcd;
  using Vertex = Eigen::VectorXcd;  // V(1,2,3,4) with site 1 in the home cell

  DenseFlow(const Model& model, std::vector<Bond> bonds, double mu, Mesh torus)
      : model_(model),
        bonds_(std::move(bonds)),
        mu_(mu),
        torus_(torus),
        sites_(torus.size() * model.lattice.size()) {}

  Vertex Bare() const {
    Vertex v = Vertex::Zero(model_.lattice.size() * sites_ * sites_ * sites_);
    for (const auto& [s, value, term] : model_.vertex) v[Index(s[0], s[1], s[2], s[3])] += value;
    return v;
  }

  // Pairing, spin and charge; or pairing and particle-hole.
  std::vector<Matrix> Couplings(const Vertex& v, Cell q) const {
    std::array<Matrix, 3> m;
    for (int pattern = 0; pattern < 3; ++pattern) {
      m[pattern].setZero(std::ssize(bonds_), std::ssize(bonds_));
      ForEachEntry(pattern, q, [&](int row, int column, int index, Complex phase) {
        m[pattern](row, column) += phase * v[index];
      });
    }
    if (model_.spin_orbit) return {m[0] / 2, m[2]};
    return {m[0], -m[1], 2 * m[2] - m[1]};
  }

  Vertex Slope(const Vertex& v, double scale) const {
    const std::array<std::vector<Matrix>, 2> g = {Propagator(scale), Propagator(-scale)};
    Vertex slope = Vertex::Zero(v.size());
    for (int i = 0; i < torus_.size(); ++i) {
      const Cell q = torus_.Point(i);
      const auto [lpp, lph] = Loops(g, scale, q);
      std::vector<Matrix> gain = Couplings(v, q);
      for (size_t c = 0; c < gain.size(); ++c) gain[c] = -gain[c] * (c == 0 ? lpp : lph) * gain[c];
      const std::array<Matrix, 3> change =
          model_.spin_orbit ? std::array<Matrix, 3>{2 * gain[0], -gain[1], gain[1]}
                            : std::array<Matrix, 3>{gain[0], -gain[1], (gain[2] - gain[1]) / 2};
      for (int pattern = 0; pattern < 3; ++pattern) {
        ForEachEntry(pattern, q, [&](int row, int column, int index, Complex phase) {
          slope[index] += std::conj(phase) * change[pattern](row, column) / (1.0 * torus_.size());
        });
      }
    }
    return slope;
  }

 private:
  // A torus this large stands for the infinite lattice at the scales of these tests.
  Mesh Fine() const {
    return Mesh::Even(model_.lattice.dimension,
                      std::array{256, 32, 16}[model_.lattice.dimension - 1]);
  }

  int Index(Site s1, Site s2, Site s3, Site s4) const {
    int index = s1.orbital;
    for (Site s : {s2, s3, s4}) {
      index = index * sites_ + s.orbital * torus_.size() + torus_.Index(s.cell - s1.cell);
    }
    return index;
  }

  template <typename Visit>
  void ForEachEntry(int pattern, Cell q, const Visit& visit) const {
    for (int r = 0; r < torus_.size(); ++r) {
      const Cell cell = torus_.Point(r);
      const Complex phase = PhaseFactor(torus_.Fraction(q).dot(cell.vector()));
      for (int row = 0; row < std::ssize(bonds_); ++row) {
        for (int column = 0; column < std::ssize(bonds_); ++column) {
          const auto [a, b, c, d] = SitesOf(row, column, cell);
          // The rows are (3,4), (4,1) and (3,1), and the columns (1,2), (2,3) and (2,4).
          visit(row, column,
                pattern == 0 ? Index(c, d, a, b)
                             : (pattern == 1 ? Index(b, c, d, a) : Index(b, c, a, d)),
                phase);
        }
      }
    }
  }

  std::array<Site, 4> SitesOf(int row, int column, Cell cell) const {
    return {{{bonds_[row].from, {}},
             {bonds_[row].to, bonds_[row].cell},
             {bonds_[column].from, cell},
             {bonds_[column].to, cell + bonds_[column].cell}}};
  }

  // <0|(i w + mu - h)^-1|R>, by one Fourier sum along each direction.
  std::vector<Matrix> Propagator(double frequency) const {
    const Mesh fine = Fine();
    const int size = model_.lattice.size();
    std::vector<Matrix> g;
    g.reserve(fine.size());
    for (int i = 0; i < fine.size(); ++i) {
      g.emplace_back((Complex(mu_, frequency) * Matrix::Identity(size, size) -
                      model_.Hamiltonian(fine.Fraction(fine.Point(i))))
                         .inverse());
    }
    for (int direction = 0; direction < model_.lattice.dimension; ++direction) {
      const int points = fine.points[direction];
      std::vector<Matrix> sums(g.size(), Matrix::Zero(size, size));
      for (int i = 0; i < fine.size(); ++i) {
        Cell k = fine.Point(i);
        const int x = k[direction];
        for (k[direction] = 0; k[direction] < points; ++k[direction]) {
          sums[i] +=
              PhaseFactor(-1.0 * x * k[direction] / points) / (1.0 * points) * g[fine.Index(k)];
        }
      }
      g = sums;
    }
    return g;
  }

  std::array<Matrix, 2> Loops(const std::array<std::vector<Matrix>, 2>& g, double scale,
                              Cell q) const {
    const Mesh fine = Fine();
    const auto at = [&](int sign, Site x, Site y) {
      return g[sign][fine.Index(y.cell - x.cell)](x.orbital, y.orbital);
    };
    Matrix lpp = Matrix::Zero(std::ssize(bonds_), std::ssize(bonds_));
    Matrix lph = lpp;
    for (int r = 0; r < fine.size(); ++r) {
      const Cell cell =
          fine.Point(r) - Cell{{fine.points[0] / 2, fine.points[1] / 2, fine.points[2] / 2}};
      if (g[0][fine.Index(cell)].norm() + g[1][fine.Index(cell)].norm() < 1e-7) continue;
      const Complex factor =
          scale / (2 * std::numbers::pi) * PhaseFactor(torus_.Fraction(q).dot(cell.vector()));
      for (int i = 0; i < lpp.size(); ++i) {
        const auto [a, b, c, d] = SitesOf(i % lpp.rows(), i / lpp.rows(), cell);
        for (int sign = 0; sign < 2; ++sign) {
          lpp(i) += factor * at(sign, a, c) * at(1 - sign, b, d);
          lph(i) -= factor * at(sign, a, c) * at(sign, d, b);
        }
      }
    }
    return {lpp, lph};
  }

  const Model& model_;
  std::vector<Bond> bonds_;
  double mu_;
  Mesh torus_;
  int sites_;
};

// Takes Euler steps with both codes. The long first ones make every entry of V large.
void ExpectSameSteps(const Parameters& parameters) {
  OrThrow(parameters.Check());
  const Tables tables;
  const Tables::Shared& shared = tables.For(parameters, OrThrow(LayoutOf(parameters)));
  const Layout& layout = shared.layout;
  const Model model = InternalModel(parameters);
  const DenseFlow dense(model, layout.bonds().all(),
                        parameters.mu * kInternalUnit / parameters.start_scale(), parameters.mesh);
  DenseFlow::Vertex vertex = dense.Bare();
  Floats state = BareState(model, layout);
  Floats loops;
  Floats slope(state.size());
  for (int pole : {16, 17, 18}) {
    constexpr float kLength = 3;
    vertex +=
        kLength *
        dense.Slope(vertex,
                    kTopPole * std::exp(-pole * Resolution(parameters.accuracy).pole_spacing));
    shared.loops.Evaluate({pole, {1}}, loops);
    LadderGains(layout, state.data(), loops, slope.data());
    AddSharedEntries(layout, shared.entries, slope.data());
    for (size_t i = 0; i < state.size(); ++i) state[i] += kLength * slope[i];
  }
  double error = 0;
  double change = 0;
  for (int i = 0; i < parameters.mesh.size(); ++i) {
    const Cell q = parameters.mesh.Point(i);
    const std::vector<Eigen::MatrixXcd> expected = dense.Couplings(vertex, q);
    const std::vector<Eigen::MatrixXcd> bare = dense.Couplings(dense.Bare(), q);
    for (int c = 0; c < std::ssize(expected); ++c) {
      error = std::max(error, (layout.Coupling(state, c, q) - expected[c]).norm());
      change = std::max(change, (expected[c] - bare[c]).norm());
    }
  }
  EXPECT_GT(change, 1);
  EXPECT_LT(error, 1e-4 * change);
}

void ExpectSameSteps(const System::Pointer& system, const ParameterValues& values, double range,
                     int mesh = 5) {
  Parameters parameters = At(system, values, -0.3, mesh, range);
  parameters.accuracy = 1e-3;
  parameters.scale_min = parameters.start_scale() / 10;
  ExpectSameSteps(parameters);
}

TEST(UnityDense, Square) {
  ExpectSameSteps(OrThrow(BuiltInSystem("square")),
                  {{"tprime", -0.2}, {"tsecond", 0.1}, {"v1", 0.5}, {"j", 0.4}}, 1.5, 6);
}
TEST(UnityDense, Kagome) {
  ExpectSameSteps(OrThrow(BuiltInSystem("kagome")), {{"v1", 0.5}, {"j", 0.4}}, 0.5);
}
TEST(UnityDense, Emery) {
  ExpectSameSteps(OrThrow(BuiltInSystem("emery")), {{"u", 5}, {"up", 2}}, 0.5);
}
TEST(UnityDense, MixedOrbitals) {
  ExpectSameSteps(Parsed(kTriangularSp), {{"u", 5}, {"hund", 1}}, 0);
}
TEST(UnityDense, Pnictide) { ExpectSameSteps(OrThrow(BuiltInSystem("pnictide")), {{"u", 6}}, 1); }
TEST(UnityDense, Rashba) { ExpectSameSteps(OrThrow(BuiltInSystem("rashba")), {{"alpha", 0.5}}, 1); }
TEST(UnityDense, ComplexPlane) {
  ExpectSameSteps(Sketch::Random(1, 2, 2, false).Build(), {}, 0.95);
}
TEST(UnityDense, RealChain) { ExpectSameSteps(Sketch::Random(2, 1, 3, true).Build(), {}, 1.5, 9); }
TEST(UnityDense, SpinOrbitChain) {
  ExpectSameSteps(Sketch::Random(3, 1, 2, false, true).Build(), {}, 1);
}
TEST(UnityDense, LongHoppings) {
  Sketch sketch = Sketch::Random(5, 1, 3, true);
  sketch.hoppings.push_back({"", {0, 1, {{3}}}, 0.1});
  sketch.hoppings.push_back({"", {2, 2, {{4}}}, -0.02});
  ExpectSameSteps(sketch.Build(), {}, 1);
}
TEST(UnityDense, ComplexCrystal) {
  Sketch sketch = Sketch::Random(4, 3, 1, false);
  for (Sketch::Term& term : sketch.interactions) term.value *= 2;
  ExpectSameSteps(sketch.Build(), {}, 1.15);
}

}  // namespace
}  // namespace frg::unity
