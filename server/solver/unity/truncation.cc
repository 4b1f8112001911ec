#include "server/solver/unity/truncation.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>

#include "common/numbers.h"
#include "common/status.h"
#include "server/solver/unity/bonds.h"

namespace frg::unity {
namespace {

// In one, two and three dimensions.
constexpr std::array<int, 3> kUsualMesh = {96, 24, 12};
constexpr std::array<double, 3> kUsualRange = {8, 4, 1.5};
// For each primitive cell, and in all.
constexpr int kUsualBonds = 90;
constexpr int kMostUsualBonds = 200;

double Hundredths(double length) { return std::round(length * 100) / 100; }

void CheckLength(const char* name, double length, double longest) {
  if (length >= 0 && length <= longest) return;
  throw StatusError(
      Invalid(name, " is ", Shortest(length), ", but must lie between 0 and ", kMaxRange));
}

Lattice GeometryOf(const Parameters& p) { return OrThrow(p.system->Geometry(p.values)); }

// Between active orbitals.
std::vector<Bond> BondsInHopRange(const Skeleton& skeleton, double hop_range) {
  std::vector<Bond> bonds =
      OrThrow(skeleton.lattice.BondsWithin((hop_range + kRangeMargin) * skeleton.unit));
  std::erase_if(bonds, [&](const Bond& bond) {
    return !skeleton.active[bond.from] || !skeleton.active[bond.to];
  });
  return bonds;
}

struct Shell {
  double range;
  int bonds;  // up to and including it
  Cell extent;
};

template <typename Metric>
std::vector<Shell> ShellsOf(const std::vector<Bond>& bonds, const Metric& metric) {
  std::vector<std::pair<double, Cell>> by_length;
  by_length.reserve(bonds.size());
  for (const Bond& bond : bonds) by_length.emplace_back(metric.Length(bond), bond.cell);
  std::ranges::sort(by_length);
  std::vector<Shell> shells = {{}};
  for (const auto& [length, cell] : by_length) {
    if (length > shells.back().range + kRangeMargin) {
      shells.push_back({Hundredths(length), shells.back().bonds, shells.back().extent});
    }
    Shell& shell = shells.back();
    ++shell.bonds;
    for (int i = 0; i < 3; ++i) shell.extent[i] = std::max(shell.extent[i], cell[i]);
  }
  return shells;
}

Mesh Enlarged(Mesh mesh, Cell extent, int dimension) {
  // Directions that a symmetry may join stay alike. Multiples of 6 hold halves and thirds.
  const int needed = (FewestPoints({{std::ranges::max(extent)}}, 0) + 5) / 6 * 6;
  for (int i = 0; i < dimension; ++i) {
    if (mesh.points[i] < FewestPoints(extent, i)) mesh.points[i] = needed;
  }
  return mesh;
}

}  // namespace

std::vector<Bond> BondsOf(const Parameters& p) {
  CheckLength("range", p.range, p.hop_range ? INFINITY : kMaxRange);
  const Lattice lattice = GeometryOf(p);
  if (!p.hop_range) return OrThrow(BondsInRange(lattice, p.range));
  CheckLength("hop_range", *p.hop_range, kMaxRange);
  std::vector<Bond> bonds = BondsInHopRange(*p.level->skeleton, *p.hop_range);
  std::erase_if(bonds,
                [&](const Bond& bond) { return lattice.Length(bond) > p.range + kRangeMargin; });
  const std::vector<Bond> on_site = OrThrow(BondsInRange(lattice, 0));
  std::vector<Bond> both;
  std::ranges::set_union(bonds, on_site, std::back_inserter(both));
  return both;
}

void SetHopRange(double hop_range, Parameters& p) {
  CheckLength("hop_range", hop_range, kMaxRange);
  const Lattice lattice = GeometryOf(p);
  p.hop_range = hop_range;
  p.range = 0;
  for (const Bond& bond : BondsInHopRange(*p.level->skeleton, hop_range)) {
    p.range = std::max(p.range, Hundredths(lattice.Length(bond)));
  }
  if (p.range > kMaxRange) return;
  const absl::StatusOr<std::vector<Bond>> in_range = BondsInRange(lattice, p.range);
  if (in_range.ok() && in_range->size() == BondsOf(p).size()) p.hop_range.reset();
}

double SetDefaultRange(const Mesh& mesh, Parameters& p, double below) {
  const Skeleton& skeleton = *p.level->skeleton;
  const double longest =
      std::clamp(skeleton.main_length, kUsualRange[p.system->dimension() - 1], kMaxRange);
  const double cheap =
      std::min<double>(kMostUsualBonds, kUsualBonds / std::abs(skeleton.cell.determinant()));
  const size_t on_site = OrThrow(BondsInRange(GeometryOf(p), 0)).size();
  double chosen = 0;
  for (const Shell& shell : ShellsOf(BondsInHopRange(skeleton, longest), skeleton)) {
    // Nearest neighbours are kept too at any cost, since most unconventional orders live on them.
    const bool is_needed = chosen == 0 || chosen + kRangeMargin < skeleton.main_length;
    bool fits = shell.bonds <= cheap + 0.5 || (is_needed && shell.bonds + on_site <= kMaxBonds);
    for (int i = 0; i < 3 && chosen > 0; ++i) {
      fits &= mesh.points[i] >= FewestPoints(shell.extent, i);
    }
    if (fits && shell.range < below) chosen = shell.range;
  }
  SetHopRange(chosen, p);
  return chosen;
}

void SetDefaultMesh(Parameters& p) {
  const int dimension = p.system->dimension();
  p.mesh =
      Enlarged(Mesh::Even(dimension, kUsualMesh[dimension - 1]), Extent(BondsOf(p)), dimension);
}

std::vector<Parameters> LongerRanges(const Parameters& p, double factor) {
  const Skeleton& skeleton = *p.level->skeleton;
  const double own = p.hop_range.value_or(p.range);
  const Lattice lattice = GeometryOf(p);
  // No gap between two shells is wider than a lattice vector.
  const double longest = std::min(factor * own + 1, kMaxRange);
  std::vector<Parameters> longer;
  double last = own;
  for (const Shell& shell : p.hop_range
                                ? ShellsOf(BondsInHopRange(skeleton, longest), skeleton)
                                : ShellsOf(OrThrow(BondsInRange(lattice, longest)), lattice)) {
    if (shell.range <= own + kRangeMargin) continue;
    if (shell.bonds > kMaxBonds || shell.range > kMaxRange ||
        (!longer.empty() && last + kRangeMargin >= factor * own))
      break;
    Parameters& finer = longer.emplace_back(p);
    finer.range = last = shell.range;
    if (p.hop_range) SetHopRange(shell.range, finer);
    finer.mesh = Enlarged(p.mesh, shell.extent, lattice.dimension);
  }
  return longer;
}

}  // namespace frg::unity
