#include "server/physics/vertex_equation.h"

#include <algorithm>
#include <array>

#include "server/physics/kernels/row_sums.h"
#include "server/physics/parallel.h"

namespace frg {
namespace {

constexpr int kMaxWedge = kMaxPatches / kGroupOrder;

using Plane = Eigen::Map<Eigen::MatrixXf>;
using ConstPlane = Eigen::Map<const Eigen::MatrixXf>;

}  // namespace

// Pairs (a, b) of neighbouring patches. Their fourth patches mostly agree, so they use the same
// rows while those are in the cache.
struct VertexEquation::Tile {
  static constexpr int kSide = 8;
  static constexpr int kMaxPairs = kSide * kSide;

  static int Count(int n) { return (n / kGroupOrder + kSide - 1) / kSide * (n / kSide); }

  Tile(const Symmetry& symmetry, int index) {
    const int n = symmetry.size();
    const int first_w = index / (n / kSide) * kSide;
    const int first_patch = index % (n / kSide) * kSide;
    for (int w = first_w; w < std::min(first_w + kSide, symmetry.wedge()); ++w) {
      for (int patch = first_patch; patch < first_patch + kSide; ++patch, ++size) {
        wedge_a[size] = w;
        slot_b[size] = symmetry.Slot(patch);
        pair[size] = w * n + slot_b[size];
        row[size] = pair[size] * n;
      }
    }
  }

  RowBatch Batch(int n, int g) const { return {n, g, absl::MakeSpan(row.data(), size)}; }

  int size = 0;
  std::array<int, kMaxPairs> wedge_a{}, slot_b{}, pair{}, row{};
};

VertexEquation::VertexEquation(const BandTables& tables, Diagrams diagrams)
    : tables_(tables),
      diagrams_(diagrams),
      n_(tables.symmetry.size()),
      over_first_(WedgeSize(n_)),
      over_second_(WedgeSize(n_)),
      crossed_(WedgeSize(n_)),
      direct_(WedgeSize(n_)) {}

void VertexEquation::Evaluate(const Loops& loops, const float* vertex, float* slope) {
  const int wedge = tables_.symmetry.wedge();
  const size_t plane = static_cast<size_t>(n_) * n_;
  ParallelFor(wedge, 3 * plane, [&](int w) { Transpose(vertex, w); });
  ParallelFor(Tile::Count(n_), Tile::kMaxPairs * plane / 4, [&](int index) {
    const Tile tile(tables_.symmetry, index);
    for (int i = 0; i < tile.size; ++i) {
      for (float* out : {slope, crossed_.data(), direct_.data()}) {
        std::fill_n(out + tile.row[i], n_, 0.0F);
      }
    }
    if (diagrams_.particle_particle) SumParticleParticle(tile, loops, vertex, slope);
    SumParticleHole(tile, loops, vertex);
  });
  ParallelFor(wedge, 3 * plane, [&](int w) { Collect(w, slope); });
}

void VertexEquation::Transpose(const float* vertex, int w) {
  const int n = n_;
  const size_t plane = static_cast<size_t>(n) * n;
  float* out = &over_first_[w * plane];
  for (int g = 0; g < kGroupOrder; ++g) {
    const int* back = tables_.symmetry.Moved(Inverse(g));
    for (int x = g; x < n; x += kGroupOrder) {
      const float* column = vertex + x / kGroupOrder * plane + back[size_t{kGroupOrder} * w];
      for (int m = 0; m < n; ++m) out[m * n + x] = column[static_cast<size_t>(back[m]) * n];
    }
  }
  Plane(&over_second_[w * plane], n, n) = ConstPlane(out, n, n).transpose();
}

void VertexEquation::SumParticleParticle(const Tile& tile, const Loops& loops, const float* vertex,
                                         float* slope) const {
  const int n = n_;
  std::array<RowTerm, size_t{Tile::kMaxPairs} * kMaxWedge> terms;
  for (int g = 0; g < kGroupOrder; ++g) {
    const int* back = tables_.symmetry.Moved(Inverse(g));
    RowTerm* term = terms.data();
    for (int i = 0; i < tile.size; ++i) {
      const Transfer q = tables_.pp_transfer[tile.pair[i]];
      const float* loop = loops.ParticleParticle(q) + Product(q.g, g);
      const float* v_abn = vertex + tile.row[i] + g;
      const uint8_t* fourth = &tables_.pp_fourth[tile.row[i] + g];
      for (int s = 0, plane = 0; s < n; s += kGroupOrder, plane += n) {  // patch n is slot s + g
        *term++ = {(plane + back[fourth[s]]) * n, -loop[s] * v_abn[s]};
      }
    }
    AddRows(tile.Batch(n, g), terms.data(), vertex, slope);
  }
}

void VertexEquation::SumParticleHole(const Tile& tile, const Loops& loops, const float* vertex) {
  const int n = n_;
  std::array<ParticleHoleTerm, size_t{Tile::kMaxPairs} * kMaxWedge> terms;
  for (int g = 0; g < kGroupOrder; ++g) {
    const int* back = tables_.symmetry.Moved(Inverse(g));
    ParticleHoleTerm* term = terms.data();
    for (int i = 0; i < tile.size; ++i) {
      const Transfer q = tables_.ph_transfer[tile.pair[i]];
      const float* loop = loops.ParticleHole(q) + Product(q.g, g);
      const uint8_t* fourth = &tables_.ph_fourth[tile.row[i] + g];
      const int b = tile.slot_b[i];
      const float* v_an = vertex + static_cast<size_t>(tile.wedge_a[i] * n + g) * n;
      const float* v_nab = vertex + tables_.symmetry.Offset(g, tile.wedge_a[i] * kGroupOrder, b);
      for (int s = 0, plane = 0; s < n; s += kGroupOrder, plane += n) {  // patch n is slot s + g
        const int m = fourth[s];
        const float v_anb = v_an[s * n + b];
        *term++ = {.offset = (plane + back[m]) * n,
                   .crossed = loop[s] * v_nab[static_cast<size_t>(plane) * n],
                   .direct_first = loop[s] * v_anb,
                   .direct_second = loop[s] * (v_an[s * n + m] - 2 * v_anb)};
      }
    }
    AddParticleHoleRows(tile.Batch(n, g), terms.data(), over_first_.data(), over_second_.data(),
                        crossed_.data(), direct_.data());
  }
}

void VertexEquation::Collect(int w, float* slope) const {
  const int n = n_;
  const size_t plane = static_cast<size_t>(n) * n;
  float* out = slope + w * plane;
  if (diagrams_.direct) Plane(out, n, n) += ConstPlane(&direct_[w * plane], n, n).transpose();
  for (int b = 0; b < n && diagrams_.crossed; ++b, out += n) {
    const int* back = tables_.symmetry.Moved(Inverse(b % kGroupOrder));
    const float* column = &crossed_[b / kGroupOrder * plane + back[size_t{kGroupOrder} * w]];
    for (int c = 0; c < n; ++c) out[c] += column[static_cast<size_t>(back[c]) * n];
  }
}

}  // namespace frg
