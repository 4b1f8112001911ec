#include "server/ordered/supercell.h"

#include <algorithm>

#include "server/system/zone.h"

namespace frg::ordered {

// Each vector is the period that reaches least far in its direction, and not at all in later ones.
Supercell::Supercell(const std::vector<Eigen::Vector3d>& wave_vectors) {
  const auto is_period = [&](const Eigen::Vector3d& cell) {
    return std::ranges::all_of(wave_vectors, [&](const Eigen::Vector3d& q) {
      return std::abs(std::remainder(q.dot(cell), 1)) < 1e-6;
    });
  };
  for (int direction = 0; direction < 3; ++direction) {
    const Mesh earlier = box_;
    for (int tried = 0; vectors_(direction, direction) == 0; ++tried) {
      Cell cell = earlier.Point(tried % earlier.size());
      cell[direction] = 1 + tried / earlier.size();
      if (is_period(cell.vector())) vectors_.col(direction) = Eigen::Vector3i(cell.data());
    }
    box_.points[direction] = vectors_(direction, direction);
  }
}

void Supercell::Unfold(const orders::Wave& wave,
                       absl::FunctionRef<void(const Bond&, Complex)> take) const {
  for (const auto& [step, matrix] : wave.parts[0]) {
    const auto n = static_cast<int>(matrix.rows());
    for (int from = 0; from < size(); ++from) {
      Eigen::Vector3i rest((box_.Point(from) + step).data());
      Cell far{};
      for (int i = 2; i >= 0; --i) {
        far[i] = static_cast<int>(std::floor(1.0 * rest[i] / vectors_(i, i)));
        rest -= far[i] * vectors_.col(i);
      }
      const int to = box_.Index({{rest[0], rest[1], rest[2]}});
      const Complex phase = PhaseFactor(wave.q.dot(Place(from).vector()));
      for (int i = 0; i < n * n; ++i)
        take({n * from + i % n, n * to + i / n, far}, phase * matrix(i));
    }
  }
}

}  // namespace frg::ordered
