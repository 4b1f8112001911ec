#include "server/solver/parquet/frequencies/grids.h"

#include <algorithm>
#include <numbers>

namespace frg::parquet {
namespace {

// The errors of cubic stencils fall almost with the fourth power of the spacing. docs/accuracy.md
// has the measured ones.
double SpacingFor(double accuracy) { return 0.45 * std::pow(accuracy / 0.005, 0.27); }

}  // namespace

Line::Line(double omega, double scale, Fineness fineness)
    : omega_(omega),
      outer_(Segment::Outer(scale + omega, fineness)),
      inner_(Segment::Inner(omega, fineness)) {
  const auto add = [&](double s, double weight) {
    nodes_.push_back(s);
    weights_.push_back(weight);
  };
  for (int i = outer_.size() - 1; i >= 0; --i) add(-outer_.node(i), outer_.weight(i));
  for (int i = 0; i < inner_.size(); ++i) add(inner_.node(i), inner_.weight(i));
  for (int i = 0; i < outer_.size(); ++i) add(omega + outer_.node(i), outer_.weight(i));
}

Stencil Line::Like(double omega, double s) const {
  const bool is_mirrored = 2 * s > omega;
  if (is_mirrored) s = omega - s;
  const bool is_between = s > 0;
  Stencil stencil;
  if (is_between) {
    const double share = s > 1 ? std::log((omega - s) / s) / std::log(omega - 1) : 1;
    stencil = inner_.At(share * inner_.X(1));
  } else {
    stencil = outer_.At(outer_.X(std::max(-s, 1.0)), true);
  }
  for (int i = 0; i < stencil.count; ++i) {
    int& node = stencil.terms[i].node;
    node = is_between ? outer_.size() + node : (outer_.size() - 1 - node + width()) % width();
    if (is_mirrored) node = Mirrored(node);
  }
  return stencil;
}

Grids::Grids(double temperature, double reach, double accuracy)
    : temperature(temperature),
      scale(reach / (std::numbers::pi * temperature) + 4),
      fine{0.4 * SpacingFor(accuracy), 6},
      fermionic(Segment::Outer(scale, {0.6 * SpacingFor(accuracy), 6})),
      bosonic(Segment::Outer(scale, {0.8 * SpacingFor(accuracy), 4}, 2)),
      offsets{0} {
  for (int i = 0; i <= bosonic.size(); ++i) {
    const double omega = i == 0 ? 0 : bosonic.node(i - 1);
    // Corrections to the vertex fade with Omega, while the way between the poles grows.
    const double coarsening = std::min(1 + omega / (2 * scale), 2.5);
    const Line& line =
        lines.emplace_back(omega, scale, Fineness{coarsening * SpacingFor(accuracy), 4});
    offsets.push_back(offsets.back() + line.width() * line.width());
  }

  for (int node = 0; node < fermionic.size(); ++node) {
    // Omega = 0 stands alone, and the others form a line with a pole on either side of it.
    const double nu = fermionic.node(node);
    closing_sum.push_back({node, 0, -nu, 1});
    const Line others(nu - 1, scale, fine);
    for (int i = 0; i < others.size(); ++i) {
      const double omega = std::abs(others.node(i)) + 1;
      closing_sum.push_back(
          others.node(i) > 0 ? Term{node, omega, omega - nu, others.weight(i)}
                             : Term{node + fermionic.size(), omega, omega + nu, others.weight(i)});
    }
  }
}

Stencil Grids::LinesAt(double omega) const {
  Stencil stencil;
  if (omega == 0) {
    stencil.Add(0, 1);
    return stencil;
  }
  for (const auto [node, weight] : bosonic.At(bosonic.X(omega), true)) {
    if (node < bosonic.size()) stencil.Add(node + 1, weight);
  }
  return stencil;
}

Place Grids::Locate(double omega, double s) const {
  Place place{LinesAt(omega)};
  for (int i = 0; i < place.lines.count; ++i) {
    place.nodes[i] = lines[place.lines.terms[i].node].Like(omega, s);
  }
  return place;
}

Stencil Grids::PropagatorAt(double nu) const {
  // nu G(nu) is smooth up to infinity.
  Stencil stencil;
  for (const auto [node, weight] : fermionic.At(fermionic.X(std::abs(nu)))) {
    stencil.Add(nu > 0 ? node : node + fermionic.size(),
                weight * fermionic.node(node) / std::abs(nu));
  }
  return stencil;
}

}  // namespace frg::parquet
