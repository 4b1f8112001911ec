#include "server/physics/response_equation.h"

#include <algorithm>

#include "server/physics/coupling.h"
#include "server/physics/kernels/row_sums.h"

namespace frg {

Floats InitialResponse(const BandTables& tables) {
  Floats state;
  for (const Probe& probe : tables.probes) {
    state.insert(state.end(), probe.form_factor.begin(), probe.form_factor.end());
  }
  state.resize(state.size() + tables.probes.size());
  return state;
}

void ResponseSlope(const BandTables& tables, const Loops& loops, const float* vertex,
                   const float* rows_over_first, const float* state, float* slope) {
  const Symmetry& symmetry = tables.symmetry;
  const int n = symmetry.size();
  const int probes = static_cast<int>(tables.probes.size());
  const Eigen::Map<const Eigen::MatrixXf> h(state, n, probes);
  Eigen::Map<Eigen::MatrixXf> dh(slope, n, probes);
  Eigen::Map<Eigen::VectorXf> dchi(slope + dh.size(), probes);

  Eigen::MatrixXf source(n, probes);  // L h
  Eigen::MatrixXf coupling;
  const Probe* coupled = nullptr;  // whose coupling that is
  std::vector<int> spin_probes;
  for (int p = 0; p < probes; ++p) {
    const Probe& probe = tables.probes[p];
    const float* loop = probe.channel == Channel::kPairing ? loops.ParticleParticle(probe.transfer)
                                                           : loops.ParticleHole(probe.transfer);
    const int* moved = symmetry.Moved(probe.transfer.g);
    for (int b = 0; b < n; ++b) source(b, p) = loop[moved[b]] * h(b, p);
    dchi[p] = source.col(p).dot(h.col(p));
    if (probe.channel == Channel::kSpin) {
      spin_probes.push_back(p);
      continue;
    }
    if (coupled == nullptr || coupled->channel != probe.channel ||
        coupled->partners != probe.partners) {
      coupling = Coupling(symmetry, probe.channel, probe.partners, vertex);
      coupled = &probe;
    }
    dh.col(p).noalias() = -coupling * source.col(p);
  }

  // Most probes scan spin wave vectors. Their W(:, b) are rows that the vertex equation has ready.
  std::vector<int> outputs;
  for (int p : spin_probes) {
    dh.col(p).setZero();
    outputs.push_back(p * n);
  }
  std::vector<RowTerm> terms(spin_probes.size() * symmetry.wedge());
  for (int g = 0; g < kGroupOrder; ++g) {
    const int* back = symmetry.Moved(Inverse(g));
    RowTerm* term = terms.data();
    for (int p : spin_probes) {
      const int* partners = tables.probes[p].partners.data();
      for (int b = g, plane = 0; b < n; b += kGroupOrder, plane += n) {
        *term++ = {(plane + back[partners[b]]) * n, source(b, p)};
      }
    }
    AddRows({n, g, outputs}, terms.data(), rows_over_first, slope);
  }
}

}  // namespace frg
