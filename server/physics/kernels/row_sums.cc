#include "server/physics/kernels/row_sums.h"

#include <type_traits>

#include "server/physics/symmetry.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/physics/kernels/row_sums.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace frg::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Adds vectors to a row with their slots moved by one group element.
template <class D>
class MovingAdder {
 public:
  static constexpr int kLanes = hn::MaxLanes(D());

  explicit MovingAdder(int g) : g_(g) {
    for (int i = 0; i < kLanes; ++i) sources_[i] = MoveSlot(Inverse(g), i);
  }

  HWY_INLINE void operator()(hn::Vec<D> sum, float* row, int column) const {
    const D d;
    if constexpr (kLanes >= kGroupOrder) {
      const auto moved = TableLookupLanes(sum, SetTableIndices(d, sources_));
      StoreU(Add(LoadU(d, row + column), moved), d, row + column);
    } else {  // an orbit spans several vectors
      float lanes[kLanes];
      StoreU(sum, d, lanes);
      for (int i = 0; i < kLanes; ++i) row[MoveSlot(g_, column + i)] += lanes[i];
    }
  }

 private:
  int g_;
  int32_t sources_[kLanes];
};

// Covers n columns with calls of Panel::Run<vectors>(d, first column, arguments), each as wide as
// the registers allow.
template <class Panel, int kVectors, class D, class... Arguments>
HWY_INLINE void CoverColumns(D d, int column, int n, const Arguments&... arguments) {
  const int width = kVectors * Lanes(d);
  for (; column + width <= n; column += width) {
    Panel::template Run<kVectors>(d, column, arguments...);
  }
  if constexpr (kVectors > 1) {
    CoverColumns<Panel, kVectors - 1>(d, column, n, arguments...);
  } else if constexpr (hn::MaxLanes(D()) > kGroupOrder) {
    CoverColumns<Panel, 1>(hn::CappedTag<float, kGroupOrder>(), column, n, arguments...);
  }
}

struct RowPanel {
  template <int kVectors, class D>
  static void Run(D d, int column, const RowBatch& batch, const RowTerm* term, const float* rows,
                  float* out) {
    const MovingAdder<D> add(batch.g);
    const int terms = batch.n / kGroupOrder;
    for (int output : batch.outputs) {
      hn::Vec<D> sums[kVectors];
      for (auto& sum : sums) sum = Zero(d);
      for (const RowTerm* end = term + terms; term != end; ++term) {
        const float* row = rows + term->offset + column;
        const auto weight = Set(d, term->weight);
        for (int v = 0; v < kVectors; ++v) {
          sums[v] = MulAdd(weight, LoadU(d, row + v * Lanes(d)), sums[v]);
        }
      }
      for (int v = 0; v < kVectors; ++v) add(sums[v], out + output, column + v * Lanes(d));
    }
  }
};

struct ParticleHolePanel {
  template <int kVectors, class D>
  static void Run(D d, int column, const RowBatch& batch, const ParticleHoleTerm* term,
                  const float* first, const float* second, float* crossed, float* direct) {
    const MovingAdder<D> add(batch.g);
    const int terms = batch.n / kGroupOrder;
    for (int output : batch.outputs) {
      hn::Vec<D> crossed_sums[kVectors];
      hn::Vec<D> direct_sums[kVectors];
      for (int v = 0; v < kVectors; ++v) crossed_sums[v] = direct_sums[v] = Zero(d);
      for (const ParticleHoleTerm* end = term + terms; term != end; ++term) {
        const float* first_row = first + term->offset + column;
        const float* second_row = second + term->offset + column;
        for (int v = 0; v < kVectors; ++v) {
          const auto row = LoadU(d, first_row + v * Lanes(d));
          crossed_sums[v] = MulAdd(Set(d, term->crossed), row, crossed_sums[v]);
          direct_sums[v] = MulAdd(Set(d, term->direct_first), row, direct_sums[v]);
          direct_sums[v] = MulAdd(Set(d, term->direct_second), LoadU(d, second_row + v * Lanes(d)),
                                  direct_sums[v]);
        }
      }
      for (int v = 0; v < kVectors; ++v) {
        add(crossed_sums[v], crossed + output, column + v * Lanes(d));
        add(direct_sums[v], direct + output, column + v * Lanes(d));
      }
    }
  }
};

void AddRowsSimd(const RowBatch& batch, const RowTerm* terms, const float* rows, float* out) {
  CoverColumns<RowPanel, 12>(hn::CappedTag<float, 16>(), 0, batch.n, batch, terms, rows, out);
}

void AddParticleHoleRowsSimd(const RowBatch& batch, const ParticleHoleTerm* terms,
                             const float* first, const float* second, float* crossed,
                             float* direct) {
  CoverColumns<ParticleHolePanel, 6>(hn::CappedTag<float, 16>(), 0, batch.n, batch, terms, first,
                                     second, crossed, direct);
}

}  // namespace frg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace frg {

HWY_EXPORT(AddRowsSimd);
HWY_EXPORT(AddParticleHoleRowsSimd);

void AddRows(const RowBatch& batch, const RowTerm* terms, const float* rows, float* out) {
  HWY_DYNAMIC_DISPATCH(AddRowsSimd)(batch, terms, rows, out);
}

void AddParticleHoleRows(const RowBatch& batch, const ParticleHoleTerm* terms, const float* first,
                         const float* second, float* crossed, float* direct) {
  HWY_DYNAMIC_DISPATCH(AddParticleHoleRowsSimd)(batch, terms, first, second, crossed, direct);
}

}  // namespace frg
#endif
