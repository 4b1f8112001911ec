#include "server/solver/parquet/results/observables.h"

#include <optional>

#include "server/solver/parquet/results/susceptibility.h"
#include "server/solver/parquet/results/trust.h"

namespace frg::parquet {
namespace {

// The diagonal of the mean over k of the product of two arrays' rows. Symmetry may exchange the
// orbitals, so the stars would not do.
Eigen::VectorXd MeanDiagonal(const Torus& torus, const Matrix& left, const Matrix& right) {
  const Matrix a = torus.ToMesh(left);
  const Matrix b = torus.ToMesh(right);
  Eigen::VectorXd diagonal = Eigen::VectorXd::Zero(torus.orbitals());
  for (int k = 0; k < torus.points(); ++k) {
    for (int i = 0; i < torus.orbitals(); ++i) {
      for (int j = 0; j < torus.orbitals(); ++j) {
        diagonal[i] +=
            a.col(torus.Column(i, j, k)).cwiseProduct(b.col(torus.Column(j, i, k))).sum().real();
      }
    }
  }
  return diagonal / torus.points();
}

// By orbital.
Eigen::VectorXd InteractionEnergies(const Solved& solved) {
  const Grids& grids = solved.equations->grids();
  const Pass& pass = solved.point.pass;
  const int nodes = grids.fermionic.size();
  Matrix weighted(nodes + 1, pass.next.self_energy.cols());
  for (int node = 0; node < nodes; ++node) {
    const auto weight = static_cast<float>(2 * grids.temperature * grids.fermionic.weight(node));
    weighted.row(node) = weight * pass.propagator.at_stars.row(node);
  }
  weighted.bottomRows(1) = pass.propagator.at_stars.bottomRows(1);
  Matrix sigma = pass.next.self_energy;
  sigma.bottomRows(1) += solved.equations->double_counting();
  return MeanDiagonal(solved.equations->setting().torus, sigma, weighted);
}

double HoppingEnergy(const Solved& solved) {
  const Torus& torus = solved.equations->setting().torus;
  Matrix hoppings = -solved.equations->double_counting();
  const int entries = torus.orbitals() * torus.orbitals();
  for (int i = 0; i < hoppings.size(); ++i) {
    hoppings(i) += Number(torus.hamiltonian(i / entries)(i % entries));
  }
  return 2 *
         MeanDiagonal(torus, hoppings, solved.point.pass.propagator.at_stars.bottomRows(1)).sum();
}

// The mean over the orbitals that have a U, if there is no other interaction.
std::optional<double> DoubleOccupancy(const Model& model, const Eigen::VectorXd& energies) {
  std::map<int, double> hubbard;
  for (const VertexEntry& bare : model.vertex) {
    if (bare.value == 0) continue;
    if (std::ranges::count(bare.sites, bare.sites[0]) < 4) return std::nullopt;
    hubbard[bare.sites[0].orbital] += bare.value;
  }
  std::erase_if(hubbard, [](const auto& each) { return each.second == 0; });
  if (hubbard.empty()) return std::nullopt;
  double sum = 0;
  for (const auto& [orbital, u] : hubbard) sum += energies[orbital] / u;
  return sum / static_cast<double>(hubbard.size());
}

}  // namespace

Eigen::VectorXd OrbitalFillings(const Solved& solved) {
  const Torus& torus = solved.equations->setting().torus;
  return 2 * InOrbitals(torus, solved.point.pass.propagator.density, 0, 0).diagonal().real();
}

Eigen::MatrixXcd LowestSelfEnergy(const Solved& solved, const Eigen::Vector3d& k) {
  const Torus& torus = solved.equations->setting().torus;
  const Mesh& mesh = torus.layout().mesh();
  Matrix in_cells = torus.ToMesh(solved.point.pass.next.self_energy.topRows(1));
  torus.fourier().ToCells(in_cells);
  Eigen::MatrixXcd sum = Eigen::MatrixXcd::Zero(torus.orbitals(), torus.orbitals());
  for (int index = 0; index < torus.points(); ++index) {
    Complex phase = 1;
    for (int i = 0; i < 3; ++i) {
      const int cell = mesh.Point(index)[i];
      const int points = mesh.points[i];
      const Complex wave = PhaseFactor(k[i] * (2 * cell > points ? cell - points : cell));
      phase *= 2 * cell == points ? wave.real() : wave;
    }
    sum += phase * InOrbitals(torus, in_cells, 0, index);
  }
  return sum;
}

std::map<std::string, double> Measure(const Solved& solved) {
  const Torus& torus = solved.equations->setting().torus;
  const Pass& pass = solved.point.pass;
  const Eigen::VectorXd energies = InteractionEnergies(solved);
  std::map<std::string, double> values = {
      {"chemical_potential", pass.propagator.mu},
      {"interaction_energy", energies.sum()},
      {"energy", energies.sum() + HoppingEnergy(solved)},
      {"chi_pair_at_rest",
       LargestEigenvalue(Susceptibility(torus, kPairing, 0, pass.polarisation[kPairing][0]))},
      {"method_error", MethodError(solved)},
      {"im_sigma_x", LowestSelfEnergy(solved, {0.5, 0, 0}).diagonal().imag().mean()}};
  if (const std::optional<double> pairs = DoubleOccupancy(torus.model(), energies)) {
    values["double_occupancy"] = *pairs;
  }
  for (const int channel : {kSpin, kCharge}) {
    const Peak peak = FindPeak(torus, channel, pass.polarisation[channel][0]);
    const std::string name = torus.layout().channels()[channel].name;
    values["chi_" + name] = peak.height;
    values["xi_" + name] = peak.correlation_length;
  }

  double& local = values["im_sigma_local"];
  for (int star = 0; star < torus.stars(); ++star) {
    local += torus.Share(star) *
             InOrbitals(torus, pass.next.self_energy, 0, star).diagonal().imag().mean();
  }
  values["quasiparticle_weight"] =
      QuasiparticleWeight(local, solved.equations->grids().temperature);
  return values;
}

}  // namespace frg::parquet
