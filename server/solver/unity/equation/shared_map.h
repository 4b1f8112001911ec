// The inter-channel projection: an entry of V that fits two patterns takes the gain of both.
//
// Such entries join bonds at most two bonds apart, so only a few distances d between the bonds'
// midpoints occur. With w_d(q) for cos or sin of 2 pi q.d, and G_e(q) for an entry of the gains,
//
//   1. moment(e, d)    = sum over the irreducible q of  (size of its star / N) w_d(q) G_e(q)
//   2. orbit(o)        = sum over e, d of  A[o; e, d] moment(e, d)
//   3. amplitude(e, d) = sum over o of  B[e, d; o] orbit(o)
//   4. G_e(q)         += sum over d of  amplitude(e, d) w_d(q).
//
// An orbit is one real-space entry for all its images under the symmetry group. A takes the mean
// over the group, which makes up for the other q. B moves an entry into the other patterns.
#pragma once

#include <array>
#include <vector>

#include "server/numerics/arrays.h"
#include "server/solver/unity/equation/layout.h"

namespace frg::unity {

// Compressed rows: row i has the terms from starts[i] to starts[i + 1].
struct SparseRows {
  int size() const { return static_cast<int>(starts.size()) - 1; }
  void EndRow() { starts.push_back(static_cast<int>(columns.size())); }
  absl::Span<const int> Columns(int row) const {
    return absl::MakeSpan(columns).subspan(starts[row], starts[row + 1] - starts[row]);
  }

  std::vector<int> starts = {0};
  std::vector<int> columns;
  std::vector<float> weights;  // none for a list of waves
};

struct SharedMap {
  // Steps 1 and 2, which depend only on the kind of pair.
  struct Analysis {
    SparseRows waves;   // by entry
    SparseRows orbits;  // real and imaginary parts, from moments
  };

  // Steps 3 and 4.
  struct Synthesis {
    SparseRows amplitudes;  // from the orbits, interleaved by channel
    SparseRows waves;       // by entry
  };

  size_t bytes() const;

  // As [wave][q], at the stars of any layout with the same bonds. If `weighted`, times each star's
  // share of the mesh.
  Floats Waves(const Layout& layout, bool weighted = false) const;

  std::vector<Eigen::Vector3d> distances;  // each has a cosine and then a sine
  Floats waves, weighted_waves;
  std::array<Analysis, 2> analyses;  // by Pair
  std::vector<Synthesis> syntheses;  // by channel
};

SharedMap BuildSharedMap(const Layout& layout);

}  // namespace frg::unity
