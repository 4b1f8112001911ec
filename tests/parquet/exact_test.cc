// Against exact diagonalisation of a molecule with complex hoppings and every kind of interaction.
#include <bit>

#include "server/numerics/find_root.h"
#include "server/solver/parquet/algebra/spectrum.h"
#include "server/solver/parquet/results/susceptibility.h"
#include "tests/parquet/solve.h"

namespace frg::parquet {
namespace {

constexpr const char* kMolecule = R"toml(
lattice = [[1]]
orbitals = { a = [0], b = [0], c = [0.1] }
parameters = { g = 1 }
hopping = [
  { between = ["a", "a"], value = 0.3 },
  { between = ["a", "b"], value = -0.6, imaginary = 0.3 },
  { between = ["b", "c"], value = -1 },
  { between = ["a", "c"], value = 0.4, imaginary = 0.5 },
]
interaction = [
  { kind = "kanamori", orbitals = ["a", "b"], u = "g", j = "0.2 * g" },
  { kind = "hubbard", orbitals = ["c"], value = "1.3 * g" },
  { kind = "density", between = ["a", "c"], value = "0.3 * g" },
  { kind = "exchange", between = ["b", "c"], value = "0.4 * g" },
]
)toml";
constexpr int kSites = 3;
constexpr int kStates = 1 << (2 * kSites);

// A state's bit 2 a + spin is set if that level is filled. The operators act from the last to the
// first, and those of the first half create.
void AddTerm(Complex value, const std::vector<int>& levels, Eigen::MatrixXcd& hamiltonian) {
  for (unsigned from = 0; from < kStates; ++from) {
    unsigned state = from;
    Complex amplitude = value;
    for (size_t i = levels.size(); i-- > 0;) {
      const unsigned bit = 1U << levels[i];
      if (((state & bit) != 0) == (2 * i < levels.size())) amplitude = 0;
      if (std::popcount(state & (bit - 1)) % 2 == 1) amplitude = -amplitude;
      state ^= bit;
    }
    hamiltonian(state, from) += amplitude;
  }
}

Eigen::MatrixXcd HamiltonianOf(const Model& model) {
  Eigen::MatrixXcd hamiltonian = Eigen::MatrixXcd::Zero(kStates, kStates);
  for (int x = 0; x < 2 * kSites; ++x) {
    for (int y = x % 2; y < 2 * kSites; y += 2) {
      AddTerm(model.hoppings.at({})(x / 2, y / 2), {x, y}, hamiltonian);
    }
  }
  for (const VertexEntry& bare : model.vertex) {
    for (int spins = 0; spins < 4; ++spins) {
      const auto level = [&](int leg) {
        return 2 * bare.sites[leg].orbital + (spins >> leg % 2) % 2;
      };
      AddTerm(bare.value / 2, {level(2), level(3), level(1), level(0)}, hamiltonian);
    }
  }
  return hamiltonian;
}

// Of S^z on the first site.
double ExactSusceptibility(const Model& model, double temperature, double filling) {
  // An irrational shift keeps states with different numbers of electrons apart.
  const double shift = std::sqrt(200.0);
  Eigen::MatrixXcd hamiltonian = HamiltonianOf(model);
  std::vector<double> spin(kStates);
  for (unsigned state = 0; state < kStates; ++state) {
    hamiltonian(state, state) += shift * std::popcount(state);
    spin[state] = 0.5 * (state & 1) - 0.5 * (state >> 1 & 1);
  }
  const Spectrum spectrum(hamiltonian);
  std::vector<double> counts(kStates);
  for (unsigned i = 0; i < kStates * kStates; ++i) {
    counts[i / kStates] += std::norm(spectrum.vectors(i)) * std::popcount(i % kStates);
  }
  const auto boltzmann = [&](int n, double mu) {
    return std::exp(-(spectrum.values[n] - (shift + mu) * counts[n]) / temperature);
  };
  const double mu = FindRoot(-5, 5, 1e-12, [&](double level) {
    double excess = 0;
    for (int n = 0; n < kStates; ++n) excess += boltzmann(n, level) * (counts[n] - filling);
    return excess;
  });

  double chi = 0;
  double partition = 0;
  for (int m = 0; m < kStates; ++m) {
    partition += boltzmann(m, mu);
    for (int n = 0; n < kStates; ++n) {
      if (std::abs(counts[m] - counts[n]) > 0.5) continue;
      Complex element = 0;
      for (int s = 0; s < kStates; ++s) {
        element += std::conj(spectrum.vectors(s, m)) * spin[s] * spectrum.vectors(s, n);
      }
      const double gap = spectrum.values[n] - spectrum.values[m];
      chi +=
          std::norm(element) * (std::abs(gap) < 1e-9 ? boltzmann(m, mu) / temperature
                                                     : (boltzmann(m, mu) - boltzmann(n, mu)) / gap);
    }
  }
  return chi / partition;
}

TEST(ParquetExact, IsRightToThirdOrder) {
  constexpr double kTemperature = 0.5;
  constexpr double kFilling = 2.6;
  const auto error = [&](double g) {
    const Model model = OrThrow(Parsed(kMolecule)->Evaluate({{"g", g}}));
    const Descent descent(
        Setting({model, FindSymmetry(model), Mesh(), OrThrow(model.lattice.BondsWithin(0.2))},
                kFilling, false));
    const Solved solved = OrThrow(descent.Solve(kTemperature, 1e-3));
    const Eigen::MatrixXcd chi = Susceptibility(solved.equations->setting().torus, kSpin, 0,
                                                solved.point.pass.polarisation[kSpin][0]);
    return chi(0, 0).real() / ExactSusceptibility(model, kTemperature, kFilling) - 1;
  };
  // The fourth order is small here, so the error falls faster still.
  const double strong = std::abs(error(1));
  EXPECT_GT(strong, 1e-4);
  EXPECT_LT(strong, 1e-3);
  EXPECT_LT(std::abs(error(0.5)), strong / 16);
}

}  // namespace
}  // namespace frg::parquet
