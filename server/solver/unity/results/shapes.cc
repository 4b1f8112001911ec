#include "server/solver/unity/results/shapes.h"

#include "server/orders/gap.h"
#include "server/orders/spin.h"
#include "server/solver/unity/results/orders.h"

namespace frg::unity {

std::vector<Complex> GapOnFermiSurface(const Model& model, const Layout& layout,
                                       const Eigen::VectorXcd& vector,
                                       const std::vector<FermiPoint>& points) {
  const BondOperation* reversal = TimeReversal(layout.operations());
  return orders::GapAt(
      model, reversal == nullptr ? std::nullopt : std::optional(reversal->operation),
      WaveOf(layout, kParticleParticle, Eigen::Vector3d::Zero(), vector).parts[0], points);
}

std::vector<orders::PatternPiece> PatternOnLattice(const Model& model, const Layout& layout,
                                                   orders::Wave mode, bool is_spin,
                                                   const Mesh& cells) {
  mode.parts.resize(1);
  // A density is the wave plus its adjoint at -q. Where the two coincide, the phase must make them
  // add up.
  const bool coincide = IsWhole(2 * mode.q);
  if (!mode.is_pair && coincide)
    mode = mode.Times(std::polar(1.0, std::arg(mode.Overlap(mode.Adjoint())) / 2));
  orders::Wave four{mode.is_pair, mode.q, {{}, {}, {}, {}}};
  if (model.spin_orbit) {
    four = orders::SpinParts::Of(mode).Four();
  } else {
    four.parts[is_spin ? 1 : 0] = mode.parts[0];
    if (is_spin && !coincide) four.parts[2] = mode.Times({0, -1}).parts[0];
  }
  std::vector<orders::Wave> waves = {four};
  if (!mode.is_pair) waves.push_back(four.Adjoint());
  return orders::PiecesOf(model, waves, cells, layout.bonds().all());
}

}  // namespace frg::unity
