#include "server/solver/patch/loop_table.h"

#include <numbers>

#include "common/status.h"
#include "server/numerics/parallel.h"
#include "server/solver/patch/kernels/pole_sums.h"
#include "server/solver/patch/square_lattice/shifted_energies.h"
#include "server/solver/patch/symmetry.h"

namespace frg {

LoopTable::LoopTable(Patches patches, const TransferSet& transfers, Resolution resolution)
    : patches_(std::move(patches)),
      resolution_(resolution),
      pole_size_(2 * transfers.stored().size() * patches_.size()) {
  // L(q, g w) = L(g^-1 q, w), so only the patches of the wedge need nodes.
  for (Momentum q : transfers.stored()) {
    for (int g = 0; g < kGroupOrder; ++g) shifts_.emplace_back(Move(Inverse(g), q));
  }
}

void LoopTable::Evaluate(const PoleWeights& poles, const std::stop_token& stop,
                         Loops& loops) const {
  std::vector<Scaled> terms;
  int pole = poles.first;
  for (float weight : poles.weights) {
    Block& block = blocks_.at(pole / kPolesPerBlock);
    tbb::collaborative_call_once(
        block.once, [&] { block.values = IntegrateBlock(pole / kPolesPerBlock, stop); });
    terms.push_back({weight, &block.values[pole++ % kPolesPerBlock * pole_size_]});
  }
  loops.n = patches_.size();
  loops.values.resize(pole_size_);
  Combine(terms, absl::MakeSpan(loops.values));
}

// The poles of one block.
struct LoopTable::Poles {
  Poles(int block, double spacing) {
    for (int m = 0; m < kPolesPerBlock; ++m) {
      w[m] = kTopPole * std::exp(-(block * kPolesPerBlock + m) * spacing);
    }
    unit = std::sqrt(w.back());
    for (int m = 0; m < kPolesPerBlock; ++m) {
      relative[m] = static_cast<float>(w[m] / w.back());
      squared[m] = static_cast<float>(w[m] * w[m] / w.back());
    }
  }

  NodeFactors Factors(const Node& node) const {
    NodeFactors factors{.energy = static_cast<float>(node.energy / unit)};
    const auto weight = static_cast<float>(node.weight / std::numbers::pi);
    for (int m = 0; m < kPolesPerBlock; ++m) {
      factors.by_pole[m] = weight * relative[m] / (factors.energy * factors.energy + squared[m]);
    }
    return factors;
  }

  std::array<double, kPolesPerBlock> w{};
  double unit;  // of energy, such that products of two b^2 + w^2 stay within the range of float
  std::array<float, kPolesPerBlock> relative{}, squared{};  // w and w^2 over the unit's square
};

Floats LoopTable::IntegrateBlock(int block, const std::stop_token& stop) const {
  const Poles poles(block, resolution_.pole_spacing);
  Floats values(kPolesPerBlock * pole_size_);
  tbb::parallel_for(0, patches_.size() / kGroupOrder, [&](int patch) {
    CoverPatch(patches_, patch, shifts_, poles.w.back(), resolution_,
               [&](absl::Span<const Node> nodes, absl::Span<const int> shifts) {
                 if (stop.stop_requested()) throw StatusError(absl::CancelledError("cancelled"));
                 AddStrip(poles, patch, nodes, shifts, values);
               });
  });
  bytes_ += values.size() * sizeof(float);
  return values;
}

void LoopTable::AddStrip(const Poles& poles, int patch, absl::Span<const Node> nodes,
                         absl::Span<const int> shifts, Floats& values) const {
  std::vector<NodeFactors> factors;
  factors.reserve(nodes.size());
  for (const Node& node : nodes) factors.push_back(poles.Factors(node));

  const size_t n = patches_.size();
  const int batches = static_cast<int>((shifts.size() + kShiftBatch - 1) / kShiftBatch);
  ParallelFor(batches, nodes.size() * 50, [&](size_t index) {
    const auto members = shifts.subspan(index * kShiftBatch, kShiftBatch);
    ShiftBatch batch{};
    for (size_t i = 0; i < members.size(); ++i) batch.Set(i, shifts_[members[i]]);

    constexpr size_t kNodesInCache = 256;
    alignas(64) std::array<float, kNodesInCache * kShiftBatch> energies;
    PoleSums sums{};
    for (size_t i = 0; i < nodes.size(); i += kNodesInCache) {
      ShiftedEnergies(patches_.band(), nodes.subspan(i, kNodesInCache), batch, poles.unit,
                      energies.data());
      AddPoleSums(poles.squared, absl::MakeSpan(factors).subspan(i, kNodesInCache), energies.data(),
                  sums);
    }
    for (size_t i = 0; i < members.size(); ++i) {
      const int slot = patch * kGroupOrder + members[i] % kGroupOrder;
      float* out = &values[2 * n * (members[i] / kGroupOrder) + slot];
      for (int m = 0; m < kPolesPerBlock; ++m) {
        const float even = poles.squared[m] * sums.even[m][i];
        out[m * pole_size_] += even - sums.odd[m][i];
        out[m * pole_size_ + n] += even + sums.odd[m][i];
      }
    }
  });
}

Transfer TransferSet::Add(Momentum q) {
  const Momentum folded = Fold(q);
  int g = 0;
  for (q = folded; q.y < 0 || q.y > q.x;) q = Move(++g, folded);
  const auto [entry, added] = indices_.try_emplace(
      std::pair{std::llround(q.x * 1e12), std::llround(q.y * 1e12)}, stored_.size());
  if (added) stored_.push_back(q);
  return {entry->second, g};
}

}  // namespace frg
