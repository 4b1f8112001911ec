#include "server/physics/coupling.h"

namespace frg {

Eigen::MatrixXf Coupling(const Symmetry& symmetry, Channel channel,
                         const std::vector<int>& partners, const float* vertex) {
  const int n = symmetry.size();
  Eigen::MatrixXf w(n, n);
  for (int a = 0; a < n; ++a) {
    const int* back = symmetry.Moved(Inverse(a % kGroupOrder));
    const float* plane = vertex + static_cast<size_t>(a / kGroupOrder) * n * n;
    const auto v = [&](int b, int c) { return plane[back[b] * n + back[c]]; };
    const int partner = partners[a];
    if (channel == Channel::kPairing) {
      for (int b = 0; b < n; ++b) w(a, b) = v(partner, b);
    } else if (channel == Channel::kSpin) {
      for (int b = 0; b < n; ++b) w(a, b) = -v(partners[b], b);
    } else {
      for (int b = 0; b < n; ++b) w(a, b) = 2 * v(partners[b], partner) - v(partners[b], b);
    }
  }
  return w;
}

}  // namespace frg
