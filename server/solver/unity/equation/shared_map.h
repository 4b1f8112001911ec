// How the channels see each other: an entry of V that fits two patterns takes the gain of both.
//
// Such entries join bonds at most two bonds apart, so the map from all gains to what they add to
// the other channels is short-ranged in real space. It is applied in four linear steps:
//
// 1. Project each entry of the gains on a few waves, cos or sin of 2 pi q.(distance of midpoints).
// 2. Combine those moments into one real-space entry of each orbit of the symmetry group. The mean
//    over the group makes up for the wave vectors that are not irreducible.
// 3. Read off, from the other patterns' entries, the amplitude of each wave in each entry.
// 4. Add those waves.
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
