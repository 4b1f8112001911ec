#include "server/solver/unity/results/shapes.h"

#include <algorithm>
#include <array>

#include "server/orders/gap.h"
#include "server/orders/spin.h"
#include "server/solver/unity/results/orders.h"

namespace frg::unity {
namespace {

// A wave without spin as a vector over the layout's bonds, of which it takes those with spins up.
Eigen::VectorXcd OnBonds(const Layout& layout, const orders::Amplitudes& wave) {
  const int spins = layout.spin_orbit() ? 2 : 1;
  Eigen::VectorXcd vector = Eigen::VectorXcd::Zero(layout.bonds().size());
  for (int b = 0; b < vector.size(); ++b) {
    const auto& [from, to, cell] = layout.bonds()[b];
    if (from % spins + to % spins == 0 && wave.contains(cell))
      vector[b] = wave.at(cell)(from / spins, to / spins);
  }
  return vector;
}

// Along the plain Pauli matrices, also for a pair.
orders::Amplitudes LargestSpinPart(const Layout& layout, const orders::Amplitudes& wave) {
  const orders::SpinParts spin = orders::SpinParts::Of({.parts = {wave}});
  const std::vector<orders::Amplitudes>& axes = spin.vector.parts;
  return std::ranges::max(std::array{spin.scalar.parts[0], axes[0], axes[1], axes[2]}, {},
                          [&](const auto& part) { return OnBonds(layout, part).norm(); });
}

}  // namespace

std::vector<Complex> GapOnFermiSurface(const Model& model, const Layout& layout,
                                       const Eigen::VectorXcd& vector,
                                       const std::vector<FermiPoint>& points) {
  const BondOperation* reversal = TimeReversal(layout.operations());
  return orders::GapAt(
      model, reversal == nullptr ? std::nullopt : std::optional(reversal->operation),
      WaveOf(layout, kParticleParticle, Eigen::Vector3d::Zero(), vector).parts[0], points);
}

std::vector<PatternPiece> PatternOnLattice(const Layout& layout, orders::Wave mode,
                                           const Mesh& cells) {
  const Lattice& lattice = layout.lattice();
  const BondSet& bonds = layout.bonds();
  if (layout.spin_orbit()) mode.parts = {LargestSpinPart(layout, mode.parts[0])};
  const Eigen::VectorXcd wave = OnBonds(layout, mode.parts[0]);
  // A particle-hole order is the wave plus its adjoint at -q. Where the two coincide, the phase
  // must make them add up.
  Eigen::VectorXcd adjoint = Eigen::VectorXcd::Zero(wave.size());
  if (!mode.is_pair) adjoint = OnBonds(layout, mode.Reversed().parts[0]).conjugate();
  const Complex phase =
      mode.is_pair ? orders::MostRealPhase(wave) : std::polar(1.0, std::arg(wave.dot(adjoint)) / 2);

  std::vector<PatternPiece> pieces;
  double largest = 1e-30;
  for (int i = 0; i < cells.size(); ++i) {
    const Eigen::Vector3d cell = cells.Point(i).vector();
    const Complex factor = phase * PhaseFactor(mode.q.dot(cell));
    for (int b = 0; b < bonds.size(); ++b) {
      const Bond& bond = bonds[b];
      if (bond < bond.Reversed() || (layout.spin_orbit() && bond.from % 2 + bond.to % 2 > 0)) {
        continue;
      }
      const Eigen::Vector3d start = lattice.Cartesian(cell + lattice.orbitals[bond.from].position);
      // The eigenvector is the coefficient of the operator, whose mean follows its conjugate.
      const Complex amplitude = std::conj(factor * wave[b] + std::conj(factor) * adjoint[b]);
      pieces.push_back({bond.from, bond.to, start, start + lattice.Along(bond), amplitude});
      largest = std::max(largest, std::abs(amplitude));
    }
  }
  for (PatternPiece& piece : pieces) piece.amplitude /= largest;
  return pieces;
}

}  // namespace frg::unity
