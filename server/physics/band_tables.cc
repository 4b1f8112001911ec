#include "server/physics/band_tables.h"

#include "server/physics/parallel.h"
#include "server/physics/square_lattice/interaction.h"

namespace frg {
namespace {

static_assert(kMaxPatches <= 256, "the tables of the fourth patch hold bytes");

std::vector<Momentum> MomentaBySlot(const Patches& patches, const Symmetry& symmetry) {
  std::vector<Momentum> momenta(patches.size());
  for (int a = 0; a < patches.size(); ++a) momenta[a] = patches[symmetry.Patch(a)];
  return momenta;
}

}  // namespace

std::vector<float> FormFactor(const Patches& patches, const Symmetry& symmetry,
                              const Order& order) {
  Eigen::VectorXd f(patches.size());
  for (int a = 0; a < f.size(); ++a) f[a] = order.form_factor(patches[symmetry.Patch(a)]);
  const Eigen::VectorXf scaled = (f.normalized() * std::sqrt(f.size())).cast<float>();
  return {scaled.begin(), scaled.end()};
}

std::vector<int> Partners(const Patches& patches, const Symmetry& symmetry, Channel channel,
                          Momentum q) {
  std::vector<int> partners;
  for (Momentum k : MomentaBySlot(patches, symmetry)) {
    partners.push_back(symmetry.Slot(patches.Of(channel == Channel::kPairing ? -k : k + q)));
  }
  return partners;
}

BandTables::BandTables(const FlowParameters& parameters)
    : patches({parameters.tprime, parameters.mu}, parameters.nk),
      symmetry(parameters.nk),
      pp_fourth(WedgeSize(parameters.nk)),
      ph_fourth(WedgeSize(parameters.nk)) {
  const int n = parameters.nk;
  const std::vector<Momentum> k = MomentaBySlot(patches, symmetry);

  // One table for k1 in the wedge decides every border; symmetry carries it to the other k1.
  const auto for_each_entry = [&](const auto& visit) {
    ParallelFor(symmetry.wedge(), 30UL * n * n, [&](int w) {
      size_t entry = static_cast<size_t>(w) * n * n;
      for (int b = 0; b < n; ++b) {
        for (int c = 0; c < n; ++c) visit(entry++, w * kGroupOrder, b, c);
      }
    });
  };
  for_each_entry([&](size_t entry, int a, int b, int c) {
    pp_fourth[entry] = symmetry.Slot(patches.Of(k[a] + k[b] - k[c]));
  });
  for_each_entry([&](size_t entry, int a, int b, int c) {
    ph_fourth[entry] = MoveSlot(c % kGroupOrder, pp_fourth[symmetry.Offset(c, a, b)]);
  });

  TransferSet transfers;
  for (int a = 0; a < n; a += kGroupOrder) {
    for (int b = 0; b < n; ++b) {
      pp_transfer.push_back(transfers.Add(-(k[a] + k[b])));
      ph_transfer.push_back(transfers.Add(k[a] - k[b]));
    }
  }
  for (int i = 0; i < std::ssize(Orders()); ++i) {
    const Order& order = Orders()[i];
    const std::vector<float> form_factor = FormFactor(patches, symmetry, order);
    for (Momentum q : order.wave_vectors) {
      probes.push_back({i, order.channel, q, transfers.Add(q),
                        Partners(patches, symmetry, order.channel, q), form_factor});
    }
  }
  loops = std::make_unique<LoopTable>(patches, transfers, Resolution(parameters.accuracy));
}

Floats BareVertex(const BandTables& tables, const FlowParameters& parameters) {
  const int n = parameters.nk;
  const Interaction interaction{parameters.u, parameters.v1, parameters.j};
  const std::vector<Momentum> k = MomentaBySlot(tables.patches, tables.symmetry);
  Eigen::MatrixXd direct(n, n);
  Eigen::MatrixXd crossed(n, n);
  for (int a = 0; a < n; ++a) {
    for (int c = 0; c < n; ++c) {
      direct(c, a) = interaction.Direct(k[a] - k[c]);
      crossed(c, a) = interaction.Crossed(k[a] - k[c]);
    }
  }
  Floats vertex(WedgeSize(n));
  for (Eigen::Index w = 0; w < tables.symmetry.wedge(); ++w) {
    Eigen::Map<Eigen::MatrixXf>(&vertex[w * n * n], n, n) =
        (crossed.colwise() + direct.col(w * kGroupOrder)).cast<float>();
  }
  return vertex;
}

}  // namespace frg
