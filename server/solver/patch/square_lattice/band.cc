#include "server/solver/patch/square_lattice/band.h"

#include <algorithm>
#include <numbers>

#include "server/numerics/find_root.h"
#include "server/numerics/quadrature.h"

namespace frg {

using std::numbers::pi;

Momentum Move(int g, Momentum k) {
  if (g >= 4) k.y = -k.y;
  for (int turn = 0; turn < (g & 3); ++turn) k = {-k.y, k.x};
  return k;
}

Momentum Fold(Momentum k) {
  const auto fold = [](double x) {
    constexpr double kRounding = 1e-12;
    x -= 2 * pi * std::rint(x / (2 * pi));
    if (std::abs(x) < kRounding) return 0.0;
    return std::abs(x) > pi - kRounding ? pi : x;
  };
  return {fold(k.x), fold(k.y)};
}

double Band::Filling() const {
  // At given kx the states with cos ky > edge(cos kx) are filled. The same function, being its own
  // inverse, gives the kx below which all are filled and the one above which none is.
  const auto edge = [&](double cosine) {
    return std::acos(std::clamp(-(2 * cosine + mu) / (2 + 4 * tprime * cosine), -1.0, 1.0));
  };
  const double all = edge(-1);
  const double width = edge(1) - all;
  double area = pi * all;
  // kx = all + width sin^2(pi x / 2) smooths the square roots at both ends.
  for (const auto [x, weight] : GaussLegendre(48)) {
    const double kx = all + width * (1 - std::cos(pi * x)) / 2;
    area += weight * width * pi / 2 * std::sin(pi * x) * edge(std::cos(kx));
  }
  return 2 * area / (pi * pi);
}

Band Band::AtFilling(double tprime, double filling) {
  const Band band{tprime, 0};
  return {tprime, FindRoot(band.Bottom(), band.Top(), 2e-14, [&](double mu) {
            return Band{tprime, mu}.Filling() - filling;
          })};
}

}  // namespace frg
