#include "server/solver/patch/vertex_equation.h"

#include <algorithm>
#include <array>

#include "server/numerics/parallel.h"

namespace frg {
namespace {

// More would reuse rows better, but push their own weights out of the cache.
constexpr size_t kPairsPerTile = 24;

// Calls body(i, j, from) for an 8 x 8 block of two orbits. An array A with the symmetry of V has
// A(g u, i, w) = A(u, g^-1 i, g^-1 w), so its entry (i, g) is entry `from` of the other's block.
template <typename Body>
void ForTurnedBlock(size_t stride, const Body& body) {
#pragma GCC unroll 8
  for (int i = 0; i < kGroupOrder; ++i) {
#pragma GCC unroll 8
    for (int g = 0; g < kGroupOrder; ++g) body(i, g, Product(Inverse(g), i) * stride + Inverse(g));
  }
}

// Three rows, in an odd number of cache lines so that they spread over all sets of the cache.
int RowStride(int n) { return (3 * n + 15) / 16 * 16 | 16; }

}  // namespace

VertexEquation::VertexEquation(const BandTables& tables, Diagrams diagrams)
    : tables_(tables),
      diagrams_(diagrams),
      n_(tables.symmetry.size()),
      stride_(RowStride(tables.symmetry.size())),
      rows_(tables.symmetry.wedge() * n_ * stride_),
      twisted_(WedgeSize(tables.symmetry.size())),
      crossed_(twisted_.size()),
      direct_(twisted_.size()) {}

RowTable VertexEquation::Rows(Over index) const {
  return {&rows_[static_cast<size_t>(index) * n_], n_, stride_};
}

void VertexEquation::Evaluate(const Loops& loops, const float* vertex, float* slope) {
  const int wedge = tables_.symmetry.wedge();
  const int tiles = static_cast<int>((wedge * n_ + kPairsPerTile - 1) / kPairsPerTile);
  ParallelFor(wedge, 3 * n_ * n_, [&](int w) { Arrange(vertex, w); });
  ParallelFor(2 * tiles, kPairsPerTile * n_ * n_ / 16, [&](int index) {
    const auto tile = [&](const std::vector<Pair>& pairs) {
      return absl::MakeSpan(pairs).subspan(index / 2 * kPairsPerTile, kPairsPerTile);
    };
    index % 2 == 0 ? SumParticleHole(tile(tables_.ph_pairs), loops)
                   : SumParticleParticle(tile(tables_.pp_pairs), loops, vertex, slope);
  });
  ParallelFor(wedge, 2 * n_ * n_, [&](int w) { Collect(w, slope); });
}

void VertexEquation::Arrange(const float* vertex, size_t w) {
  const size_t n = n_;
  const size_t stride = stride_;
  float* rows = &rows_[w * n * stride];
  for (size_t m = 0; m < n; m += kGroupOrder) {
    for (size_t x = 0; x < n; x += kGroupOrder) {
      const float* block = vertex + (x / kGroupOrder * n + m) * n + w * kGroupOrder;
      float* over_first = rows + m * stride + x;
      float* over_second = rows + x * stride + n + m;
      ForTurnedBlock(n, [&](int i, int g, size_t from) {
        over_first[i * stride + g] = over_second[g * stride + i] = block[from];
      });
    }
  }
  const float* plane = vertex + w * n * n;
  for (size_t b = 0; b < n; ++b) {
    std::copy_n(plane + b * n, n, rows + b * stride + 2 * n);
    const uint8_t* fourth = &tables_.ph_fourth[(w * n + b) * n];
    float* twisted = &twisted_[(w * n + b) * n];
#pragma GCC unroll 8
    for (size_t c = 0; c < n; ++c) twisted[c] = plane[c * n + fourth[c]];
  }
}

void VertexEquation::SumParticleParticle(absl::Span<const Pair> pairs, const Loops& loops,
                                         const float* vertex, float* slope) const {
  const size_t n = n_;
  const float sign = diagrams_.particle_particle ? -1 : 0;
  alignas(64) std::array<float, kPairsPerTile * kMaxPatches> all_weights;
  std::array<RowSum, kPairsPerTile> sums;
  for (size_t i = 0; i < pairs.size(); ++i) {
    const auto [index, q] = pairs[i];
    float* weights = &all_weights[i * n];
    MoveRow(q.g, loops.ParticleParticle(q), {weights, n});
    const float* v_abn = vertex + index * n;
    for (size_t c = 0; c < n; ++c) weights[c] *= sign * v_abn[c];
    sums[i] = {&tables_.pp_rows[index * n], weights, slope + index * n, q.g};
  }
  SumRows(Rows(Over::kThird), {sums.data(), pairs.size()});
}

void VertexEquation::SumParticleHole(absl::Span<const Pair> pairs, const Loops& loops) {
  const size_t n = n_;
  alignas(64) std::array<float, kPairsPerTile * kMaxPatches * 3> all_weights;
  std::array<float, kMaxPatches> loop;
  std::array<float, kMaxPatches> v_nab;
  std::array<float, kMaxPatches> v_anb;
  std::array<ParticleHoleSum, kPairsPerTile> sums;
  for (size_t i = 0; i < pairs.size(); ++i) {
    const auto [index, q] = pairs[i];
    const size_t b = index % n;
    const int back = Inverse(static_cast<int>(b % kGroupOrder));  // takes b into the wedge
    const float* rows = Rows(Over::kFirst).Row(b / kGroupOrder, index / n * kGroupOrder + back);
    MoveRow(q.g, loops.ParticleHole(q), {loop.data(), n});
    MoveRow(back, rows, {v_nab.data(), n});
    MoveRow(back, rows + n, {v_anb.data(), n});
    const float* v_anm = &twisted_[index * n];
    float* weights = &all_weights[3 * i * n];
    for (size_t c = 0; c < n; ++c) {
      weights[c] = loop[c] * v_nab[c];
      weights[n + c] = loop[c] * v_anb[c];
      weights[2 * n + c] = loop[c] * (v_anm[c] - 2 * v_anb[c]);
    }
    sums[i] = {{&tables_.ph_rows[index * n], weights, &crossed_[index * n], q.g},
               &direct_[index * n]};
  }
  SumParticleHoleRows(Rows(Over::kFirst), {sums.data(), pairs.size()});
}

void VertexEquation::Collect(size_t w, float* slope) const {
  const size_t n = n_;
  const float with_crossed = diagrams_.crossed ? 1 : 0;
  const float with_direct = diagrams_.direct ? 1 : 0;
  for (size_t b = 0; b < n; b += kGroupOrder) {
    for (size_t c = 0; c < n; c += kGroupOrder) {
      const float* __restrict crossed = &crossed_[(b / kGroupOrder * n + c) * n + w * kGroupOrder];
      const float* __restrict direct = &direct_[(w * n + c) * n + b];
      float* __restrict out = slope + (w * n + b) * n + c;
      ForTurnedBlock(n, [&](int i, int g, size_t from) {
        out[g * n + i] += with_crossed * crossed[from] + with_direct * direct[i * n + g];
      });
    }
  }
}

}  // namespace frg
