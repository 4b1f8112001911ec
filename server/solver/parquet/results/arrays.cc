#include "server/solver/parquet/results/arrays.h"

#include <numbers>

#include "absl/strings/str_cat.h"
#include "common/stop.h"
#include "server/solver/parquet/results/observables.h"
#include "server/solver/parquet/results/susceptibility.h"

namespace frg::parquet {
namespace {

// [frequency][star][orbital][orbital], from at(frequency, star).
template <typename At>
SmallArray Matrices(const Torus& torus, size_t frequencies, const At& at) {
  const auto size = static_cast<uint32_t>(torus.orbitals());
  SmallArray array{
      {static_cast<uint32_t>(frequencies), static_cast<uint32_t>(torus.stars()), size, size}};
  array.complex = true;
  for (size_t frequency = 0; frequency < frequencies; ++frequency) {
    PollStop();
    for (int star = 0; star < torus.stars(); ++star) {
      const Eigen::MatrixXcd matrix = at(static_cast<int>(frequency), star);
      for (uint32_t i = 0; i < size * size; ++i) array.Append(matrix(i / size, i % size));
    }
  }
  return array;
}

void AddAxes(const Torus& torus, const Grids& grids, Named<SmallArray>& arrays) {
  const unity::Layout& layout = torus.layout();
  const int dimension = layout.lattice().dimension;
  SmallArray points = SmallArray::Table(torus.stars(), dimension);
  for (const unity::Star& star : layout.stars()) {
    points.values.insert(points.values.end(), star.q.data(), star.q.data() + dimension);
  }
  SmallArray stars{{layout.mesh().points.begin(), layout.mesh().points.begin() + dimension}};
  for (int k = 0; k < torus.points(); ++k) {
    stars.values.push_back(layout.StarOf(layout.mesh().Point(k)));
  }
  const double unit = std::numbers::pi * grids.temperature;
  std::vector<double> nu(grids.fermionic.size());
  for (int node = 0; node < std::ssize(nu); ++node) nu[node] = unit * grids.fermionic.node(node);
  std::vector<double> omega(grids.lines.size());
  for (size_t line = 0; line < omega.size(); ++line) omega[line] = unit * grids.lines[line].omega();
  arrays.insert(arrays.end(), {{"points", points},
                               {"point_index", stars},
                               {"nu", SmallArray::List(nu)},
                               {"omega", SmallArray::List(omega)}});
}

void AddOneParticle(const Solved& solved, Named<SmallArray>& arrays) {
  const Torus& torus = solved.equations->setting().torus;
  const Grids& grids = solved.equations->grids();
  const Pass& pass = solved.point.pass;
  const int nodes = grids.fermionic.size();
  const auto sigma = [&](int node, int star) -> Eigen::MatrixXcd {
    return InOrbitals(torus, pass.next.self_energy, node, star) +
           InOrbitals(torus, pass.next.self_energy, nodes, star);
  };
  SmallArray weights = SmallArray::Table(torus.stars(), torus.orbitals());
  SmallArray spectral = weights;
  for (int star = 0; star < torus.stars(); ++star) {
    for (int a = 0; a < torus.orbitals(); ++a) {
      const int column = torus.Column(a, a, star);
      weights.values.push_back(
          QuasiparticleWeight(pass.next.self_energy(0, column).imag(), grids.temperature));
      spectral.values.push_back(-pass.propagator.at_stars(0, column).imag() / std::numbers::pi);
    }
  }
  const Eigen::VectorXd fillings = OrbitalFillings(solved);
  arrays.insert(arrays.end(),
                {{"self_energy", Matrices(torus, nodes, sigma)},
                 {"weight", weights},
                 {"fermi_surface", spectral},
                 {"orbital_fillings", SmallArray::List({fillings.begin(), fillings.end()})}});
}

void AddSusceptibilities(const Solved& solved, Named<SmallArray>& arrays) {
  const Torus& torus = solved.equations->setting().torus;
  const size_t lines = solved.equations->grids().lines.size();
  std::array<std::vector<Matrix>, 2> free;
  for (const Pair pair : unity::kPairs) {
    for (int line = 0; line < static_cast<int>(lines); ++line) {
      free[pair].push_back(
          solved.equations->loops(line).Summed(torus, solved.equations->free(), pair));
    }
  }
  for (int c = 0; c < kChannels; ++c) {
    const unity::Channel& channel = torus.layout().channels()[c];
    const auto add = [&](const char* kind, const std::vector<Matrix>& p, bool is_screened) {
      arrays.emplace_back(absl::StrCat(channel.name, "_susceptibility", kind),
                          Matrices(torus, lines, [&](int line, int star) {
                            return Susceptibility(torus, c, star, p[line], is_screened);
                          }));
    };
    add("", solved.point.pass.polarisation[c], true);
    add("_rpa", free[channel.pair], true);
    add("_bare", free[channel.pair], false);
  }
}

}  // namespace

Named<SmallArray> ArraysOf(const Solved& solved) {
  Named<SmallArray> arrays;
  AddAxes(solved.equations->setting().torus, solved.equations->grids(), arrays);
  AddOneParticle(solved, arrays);
  AddSusceptibilities(solved, arrays);
  return arrays;
}

}  // namespace frg::parquet
