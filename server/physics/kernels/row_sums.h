// The inner loop of the flow equation: sums of "scalar times row" over the patches n = g w of one
// group element g, added to rows whose lanes are permuted by g (see symmetry.h).
#pragma once

#include "absl/types/span.h"

namespace frg {

// Output row i gets  out[i][g x] += sum over its terms of weight * rows[offset + x].
struct RowTerm {
  int offset;
  float weight;
};

// The particle-hole sums, which share rows:
//   crossed[i][g x] += sum crossed * first[offset + x]
//   direct[i][g x]  += sum direct_first * first[offset + x] + direct_second * second[offset + x]
struct ParticleHoleTerm {
  int offset;
  float crossed, direct_first, direct_second;
};

// Rows have n entries. Each output row has n/8 consecutive terms, and `outputs` holds its offset.
struct RowBatch {
  int n;
  int g;
  absl::Span<const int> outputs;
};

void AddRows(const RowBatch& batch, const RowTerm* terms, const float* rows, float* out);

void AddParticleHoleRows(const RowBatch& batch, const ParticleHoleTerm* terms, const float* first,
                         const float* second, float* crossed, float* direct);

}  // namespace frg
