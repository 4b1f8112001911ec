// The inner loops of overlaps.h. Matrices are in column-major order.
#pragma once

#include <cstddef>

namespace frg {

struct ColumnBlock {
  const float* data;
  ptrdiff_t rows, columns, stride;
};

// sums += a^T b. With `upper_only`, entries below the diagonal are left unspecified.
void AddOverlaps(const ColumnBlock& a, const ColumnBlock& b, bool upper_only, double* sums);

// out = a weights, where weights has `outputs` columns.
void MixColumns(const ColumnBlock& a, const float* weights, ptrdiff_t outputs, float* out,
                ptrdiff_t out_stride);

}  // namespace frg
