#include "server/solver/patch/square_lattice/patches.h"

#include <algorithm>
#include <numbers>

#include "server/numerics/find_root.h"
#include "server/solver/patch/symmetry.h"

namespace frg {

using std::numbers::pi;

Momentum OnRay(double s, double r) {
  if (r <= 1) return {r * pi * (1 - s), r * pi * s};
  return {pi - (2 - r) * pi * s, pi - (2 - r) * pi * (1 - s)};
}

Patches::Patches(Band band, int n) : band_(band), momenta_(n) {
  for (int w = 0; w < n / kGroupOrder; ++w) {
    const double s = (w + 0.5) * 4 / n;
    const Momentum k = OnRay(s, FermiRadius(s));
    for (int g = 0; g < kGroupOrder; ++g) momenta_[MovePatch(g, w, n)] = Move(g, k);
  }
}

double Patches::FermiRadius(double s, double energy) const {
  return FindRoot(0, 2, 2e-15, [&](double r) { return band_.Energy(OnRay(s, r)) - energy; });
}

int Patches::Of(Momentum k) const {
  k = Fold(k);
  if (k.x == 0 && k.y == 0) return 0;
  int quadrant = 0;
  for (; k.x <= 0 || k.y < 0; ++quadrant) k = {k.y, -k.x};
  const double sum = k.x + k.y;
  const double s = sum <= pi ? k.y / sum : (pi - k.x) / std::max(2 * pi - sum, 1e-300);
  const int per_quadrant = size() / 4;
  return (quadrant * per_quadrant + static_cast<int>(s * per_quadrant + 1e-9)) % size();
}

}  // namespace frg
