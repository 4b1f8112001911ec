#include "server/solver/patch/band_tables.h"

#include <algorithm>

#include "server/numerics/parallel.h"
#include "server/solver/patch/square_lattice/interaction.h"

namespace frg {
namespace {

static_assert(kMaxPatches <= 256, "the tables of the fourth patch hold bytes");

std::vector<Momentum> MomentaBySlot(const Patches& patches, const Symmetry& symmetry) {
  std::vector<Momentum> momenta(patches.size());
  for (int a = 0; a < patches.size(); ++a) momenta[a] = patches[symmetry.Patch(a)];
  return momenta;
}

uint8_t RowFor(int n, int m) { return MoveSlot(Inverse(n % kGroupOrder), m); }

// Along a Z-order curve through the zone.
void SortByTransfer(const TransferSet& transfers, std::vector<Pair>& pairs) {
  std::vector<int> places;
  for (const Momentum q : transfers.stored()) {
    const int x = static_cast<int>(q.x * 300);
    const int y = static_cast<int>(q.y * 300);
    int& place = places.emplace_back(0);
    for (int bit = 0; bit < 10; ++bit) place |= (x & 1 << bit) << bit | (y & 1 << bit) << (bit + 1);
  }
  std::sort(pairs.begin(), pairs.end(), [&](const Pair& a, const Pair& b) {
    return places[a.transfer.index] < places[b.transfer.index];
  });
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
      ph_fourth(WedgeSize(parameters.nk)),
      ph_rows(ph_fourth.size()),
      pp_rows(ph_fourth.size()) {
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
  std::vector<uint8_t> pp_fourth(pp_rows.size());
  for_each_entry([&](size_t entry, int a, int b, int c) {
    pp_fourth[entry] = symmetry.Slot(patches.Of(k[a] + k[b] - k[c]));
    pp_rows[entry] = RowFor(c, pp_fourth[entry]);
  });
  for_each_entry([&](size_t entry, int a, int b, int c) {
    ph_fourth[entry] = MoveSlot(c % kGroupOrder, pp_fourth[symmetry.Offset(c, a, b)]);
    ph_rows[entry] = RowFor(c, ph_fourth[entry]);
  });

  TransferSet transfers;
  for (int a = 0; a < n; a += kGroupOrder) {
    for (int b = 0; b < n; ++b) {
      pp_pairs.push_back({pp_pairs.size(), transfers.Add(-(k[a] + k[b]))});
      ph_pairs.push_back({ph_pairs.size(), transfers.Add(k[a] - k[b])});
    }
  }
  SortByTransfer(transfers, pp_pairs);
  SortByTransfer(transfers, ph_pairs);
  for (int i = 0; i < std::ssize(Orders()); ++i) {
    const Order& order = Orders()[i];
    const std::vector<float> form_factor = FormFactor(patches, symmetry, order);
    for (Momentum q : order.wave_vectors) {
      const std::vector<int> partners = Partners(patches, symmetry, order.channel, q);
      std::vector<uint8_t> rows(n);
      for (int b = 0; b < n; ++b) rows[b] = RowFor(b, partners[b]);
      probes.push_back({i, order.channel, q, transfers.Add(q), partners, rows, form_factor});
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
