// The entries of a pattern that fit another one too, and through which the channels see each other.
//
// Between the bonds (a,b) and (c,d), they are those where (a,c) and (b,d) are bonds as well, or
// (a,d) and (b,c). That is the same list for all three patterns.
#pragma once

#include <array>
#include <vector>

#include "server/solver/parquet/equation/torus.h"

namespace frg::parquet {

struct SharedEntries {
  explicit SharedEntries(const unity::Layout& layout) : SharedEntries(layout, layout.bonds()) {}
  // With those too that fit another pattern of these `links`, which include the layout's bonds.
  SharedEntries(const unity::Layout& layout, const unity::BondSet& links);

  int size() const { return static_cast<int>(entries.size()); }

  // The mean over the group. A column of `values` is an entry's matrix in (s, s') of that width.
  Matrix Symmetrised(Pair pair, int width, const Matrix& values) const;

  std::vector<unity::Entry> entries;
  bool is_local = true;       // all are within one cell, so that they do not depend on q
  std::vector<int> adjoints;  // with the row and the column exchanged
  // By two patterns: each entry of the first that fits the second, and its index there.
  std::array<std::array<std::vector<std::pair<int, int>>, kPatterns>, kPatterns> fits;
  std::array<std::vector<Transfer>, 2> means;  // by Pair
};

int CountSharedEntries(const unity::BondSet& bonds);

}  // namespace frg::parquet
