#include "server/solver/unity/results/shapes.h"

#include <algorithm>

#include "server/orders/gap.h"
#include "server/solver/unity/results/orders.h"

namespace frg::unity {
namespace {

Eigen::VectorXcd LargestSpinPart(const BondSet& bonds, const Eigen::VectorXcd& vector) {
  Eigen::VectorXcd largest = bonds.SpinPart(0, vector);
  for (int axis = 1; axis < 4; ++axis) {
    const Eigen::VectorXcd part = bonds.SpinPart(axis, vector);
    if (part.norm() > largest.norm()) largest = part;
  }
  return largest;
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

std::vector<PatternPiece> PatternOnLattice(const Layout& layout, Pair pair,
                                           const Eigen::Vector3d& q, const Eigen::VectorXcd& vector,
                                           const Mesh& cells) {
  const Lattice& lattice = layout.lattice();
  const BondSet& bonds = layout.bonds();
  const Eigen::VectorXcd wave = layout.spin_orbit() ? LargestSpinPart(bonds, vector) : vector;
  // A particle-hole order is the wave plus its adjoint at -q. Where the two coincide, the phase
  // must make them add up.
  Eigen::VectorXcd adjoint = Eigen::VectorXcd::Zero(wave.size());
  if (pair == kParticleHole) adjoint = bonds.Reversed(-q, wave.conjugate());
  const Complex phase = pair == kParticleHole ? std::polar(1.0, std::arg(wave.dot(adjoint)) / 2)
                                              : orders::MostRealPhase(wave);

  std::vector<PatternPiece> pieces;
  double largest = 1e-30;
  for (int i = 0; i < cells.size(); ++i) {
    const Eigen::Vector3d cell = cells.Point(i).vector();
    const Complex factor = phase * PhaseFactor(q.dot(cell));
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
