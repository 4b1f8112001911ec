// The lines at a few offsets, in every cell of the mesh, as arrays over lines.
#pragma once

#include <Eigen/Core>
#include <array>
#include <vector>

#include "absl/types/span.h"
#include "server/solver/unity/equation/layout.h"
#include "server/solver/unity/loops/line_propagator.h"
#include "server/solver/unity/loops/line_rule.h"

namespace frg::unity {

struct LineBatch {
  // `spread` is the largest |delta_1|. Throws StatusError.
  LineBatch(const Model& model, const Layout& layout, Complex energy,
            absl::Span<const Offset> offsets, int spread, double tolerance);

  int size() const { return static_cast<int>(k.size()); }
  // For each line k, the one at q + k, or at q - k if `negated`.
  std::vector<int> Partners(Cell q, bool negated) const;

  // A column for each line, and a row for each pair of orbitals.
  const Eigen::MatrixXcf& At(int x) const { return values[x + tail + spread - 1]; }

  // g(+-x) = sum over modes of amplitudes ratios^(x - tail + spread), for x >= tail - spread. Lines
  // with fewer modes than others have zeros.
  struct Mode {
    Eigen::VectorXcd ratios;
    Eigen::MatrixXcf amplitudes;
  };

  Mesh cells;                      // the mesh without its first direction
  std::vector<int> negatives;      // of each offset; lines are ordered by offset and then by cell
  std::vector<Eigen::Vector3d> k;  // with k_1 = 0
  std::vector<double> weights, sizes;
  int spread;
  int tail;  // from this |x| on, both factors of a loop are sums of modes
  std::vector<Eigen::MatrixXcf> values;    // g(x) for |x| < tail + spread
  std::array<std::vector<Mode>, 2> modes;  // towards positive x, and negative

 private:
  std::vector<Line> Solve(const Model& model, const Layout& layout, Complex energy,
                          double tolerance) const;
  void Fill(int index, const Line& line);
};

}  // namespace frg::unity
