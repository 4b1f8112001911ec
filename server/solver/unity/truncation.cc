#include "server/solver/unity/truncation.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <map>

#include "common/numbers.h"
#include "common/status.h"
#include "server/solver/unity/equation/bonds.h"

namespace frg::unity {
namespace {

// In one, two and three dimensions.
constexpr std::array<int, 3> kUsualMesh = {96, 24, 12};
constexpr std::array<double, 3> kUsualRange = {8, 4, 1.5};
constexpr int kMostUsualBonds = 200;  // in all primitive cells together
// A smaller interaction, in units of E, shifts no channel by more than the accuracy.
constexpr double kNegligibleInteraction = 1.0 / 500;

double Hundredths(double length) { return std::round(length * 100) / 100; }

void CheckLength(const char* name, double length, double longest) {
  if (length >= 0 && length <= longest) return;
  Refuse(name, " is ", Shortest(length), ", but must lie between 0 and ", kMaxRange);
}

// By orbital, whether it has bonds that are longer than 0.
std::vector<bool> Bonded(const Parameters& p) {
  std::vector<bool> bonded = p.system->interacting();
  if (!p.trims_bonds) bonded.assign(bonded.size(), true);
  return bonded;
}

// Those between bonded orbitals. The others need only their own densities, and the bonds that
// symmetry takes those to.
std::vector<Bond> OnSiteBonds(const Parameters& p, const Lattice& lattice) {
  std::vector<Bond> bonds = OrThrow(lattice.BondsWithin(kRangeMargin));
  const std::vector<bool> bonded = Bonded(p);
  const int spins = p.system->spin_orbit() ? 2 : 1;
  const auto is_needed = [&](const Bond& bond) {
    return (bonded[bond.from] && bonded[bond.to]) || bond.from / spins == bond.to / spins;
  };
  if (std::ranges::all_of(bonds, is_needed)) return bonds;
  Eigen::MatrixXd kept = Eigen::MatrixXd::Zero(lattice.size(), lattice.size());
  for (const Bond& bond : bonds) kept(bond.from, bond.to) = is_needed(bond) ? 1 : 0;
  const std::vector<Operation> symmetry = FindSymmetry(*p.model());
  double before = 0;
  while (kept.sum() > before) {  // until symmetry adds no more
    before = kept.sum();
    for (const Operation& operation : symmetry) {
      const Eigen::MatrixXd mixes = operation.unitary.cwiseAbs2().cwiseSign();
      kept = (kept + mixes * Eigen::MatrixXd(kept * mixes.transpose())).cwiseSign();
    }
  }
  std::erase_if(bonds, [&](const Bond& bond) { return kept(bond.from, bond.to) == 0; });
  return bonds;
}

// The two ways to measure bonds. Each leaves out those that it has no use for.
struct PlainMetric {
  double Length(const Bond& bond) const { return lattice.Length(bond); }

  std::vector<Bond> Within(double range) const {
    std::vector<Bond> bonds;
    std::ranges::set_union(OrThrow(lattice.BondsWithin(range + kRangeMargin, Bonded(p))), on_site,
                           std::back_inserter(bonds));
    return bonds;
  }

  const Parameters& p;
  Lattice lattice = OrThrow(p.system->Geometry(p.values));
  std::vector<Bond> on_site = OnSiteBonds(p, lattice);
};

struct HopMetric {
  double Length(const Bond& bond) const {
    const bool is_minor = p.level->minor[bond.from] || p.level->minor[bond.to];
    return (is_minor && p.trims_bonds ? 2 : 1) * skeleton.Length(bond);
  }

  std::vector<Bond> Within(double hop_range) const {
    std::vector<bool> among = Bonded(p);
    for (size_t a = 0; a < among.size(); ++a) among[a] = among[a] && skeleton.active[a];
    std::vector<Bond> bonds =
        OrThrow(skeleton.lattice.BondsWithin((hop_range + kRangeMargin) * skeleton.unit, among));
    std::erase_if(bonds,
                  [&](const Bond& bond) { return Length(bond) > hop_range + 2 * kRangeMargin; });
    return bonds;
  }

  const Parameters& p;
  const Skeleton& skeleton = *p.level->skeleton;
};

// The bonds that the pairing channel needs for the bare vertex, with their largest entries.
std::map<Bond, double> InteractingBonds(const Parameters& p) {
  std::map<Bond, double> bonds;
  for (const auto model = p.model(); const auto& [sites, value, term] : model->vertex) {
    double& size = bonds[{sites[0].orbital, sites[1].orbital, sites[1].cell - sites[0].cell}];
    size = std::max(size, std::abs(value));
  }
  return bonds;
}

// The hop_range that holds all of the interaction that matters.
double InteractionRange(const Parameters& p) {
  const HopMetric metric{p};
  double range = 0;
  for (const auto& [bond, size] : InteractingBonds(p)) {
    const bool is_active = metric.skeleton.active[bond.from] && metric.skeleton.active[bond.to];
    if (is_active && size > kNegligibleInteraction * p.energy_unit()) {
      range = std::max(range, metric.Length(bond));
    }
  }
  return range;
}

struct Shell {
  double range;
  int bonds;  // up to and including it
  Cell extent;
};

template <typename Metric>
std::vector<Shell> ShellsOf(const Metric& metric, double longest) {
  // Many orbitals have too many bonds long before that length, and far too many to list.
  std::vector<Bond> bonds;
  for (double length = 0; length < longest && bonds.size() <= kMostChosenBonds;) {
    length = std::min(longest, std::max(2.0, 2 * length));
    bonds = metric.Within(length);
  }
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
  const PlainMetric plain{p};
  if (!p.hop_range) return plain.Within(p.range);
  CheckLength("hop_range", *p.hop_range, kMaxRange);
  std::vector<Bond> bonds = HopMetric{p}.Within(*p.hop_range);
  std::erase_if(bonds,
                [&](const Bond& bond) { return plain.Length(bond) > p.range + kRangeMargin; });
  std::vector<Bond> both;
  std::ranges::set_union(bonds, plain.on_site, std::back_inserter(both));
  return both;
}

void SetHopRange(double hop_range, Parameters& p) {
  CheckLength("hop_range", hop_range, kMaxRange);
  const PlainMetric plain{p};
  p.hop_range = hop_range;
  p.range = 0;
  for (const Bond& bond : HopMetric{p}.Within(hop_range)) {
    p.range = std::max(p.range, Hundredths(plain.Length(bond)));
  }
  if (p.range > kMaxRange) return;
  const absl::StatusOr<size_t> in_range =
      Guarded([&]() -> absl::StatusOr<size_t> { return plain.Within(p.range).size(); });
  if (in_range.ok() && *in_range == BondsOf(p).size()) p.hop_range.reset();
}

double SetDefaultRange(const Mesh& mesh, Parameters& p, double below) {
  const Skeleton& skeleton = *p.level->skeleton;
  const int dimension = p.system->dimension();
  const double usual = std::clamp(skeleton.main_length, kUsualRange[dimension - 1], kMaxRange);
  // No range beyond this has few enough bonds.
  const double affordable = std::min(kMaxRange, std::pow(kMostUsualBonds, 1.0 / dimension));
  const double interaction = std::min(InteractionRange(p), affordable);
  const double cheap =
      std::min<double>(kMostUsualBonds, kUsualBonds / std::abs(skeleton.cell.determinant()));
  const size_t on_site = PlainMetric{p}.on_site.size();
  double chosen = 0;
  for (const Shell& shell : ShellsOf(HopMetric{p}, std::max(usual, interaction))) {
    // Nearest neighbours are kept too at any cost, since most unconventional orders live on them.
    const bool is_needed = chosen == 0 || chosen + kRangeMargin < skeleton.main_length;
    const bool interacts = shell.range <= interaction + kRangeMargin;
    bool fits = shell.bonds <= (interacts ? kMostUsualBonds : cheap + 0.5) ||
                (is_needed && shell.bonds + on_site <= kMostChosenBonds);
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
  Cell extent = Extent(BondsOf(p));
  // An interaction must not reach half way round the mesh, and a bond not a quarter.
  for (const auto& [bond, size] : InteractingBonds(p)) {
    for (int i = 0; i < 3; ++i) extent[i] = std::max(extent[i], (bond.cell[i] + 1) / 2);
  }
  p.mesh = Enlarged(Mesh::Even(dimension, kUsualMesh[dimension - 1]), extent, dimension);
}

double InteractionBeyondBonds(const Parameters& p) {
  const std::vector<Bond> bonds = BondsOf(p);
  double largest = 0;
  for (const auto& [bond, size] : InteractingBonds(p)) {
    if (!std::ranges::binary_search(bonds, bond)) largest = std::max(largest, size);
  }
  return largest > kNegligibleInteraction * p.energy_unit() ? largest : 0;
}

std::vector<Parameters> LongerRanges(const Parameters& p, double factor) {
  const double own = p.hop_range.value_or(p.range);
  // No gap between two shells is wider than a lattice vector.
  const double longest = std::min(factor * own + 1, kMaxRange);
  std::vector<Parameters> longer;
  double last = own;
  for (const Shell& shell :
       p.hop_range ? ShellsOf(HopMetric{p}, longest) : ShellsOf(PlainMetric{p}, longest)) {
    if (shell.range <= own + kRangeMargin) continue;
    if (shell.bonds > kMostChosenBonds || shell.range > kMaxRange ||
        (!longer.empty() && last + kRangeMargin >= factor * own))
      break;
    Parameters& finer = longer.emplace_back(p);
    finer.range = last = shell.range;
    if (p.hop_range) SetHopRange(shell.range, finer);
    finer.mesh = Enlarged(p.mesh, shell.extent, p.system->dimension());
  }
  return longer;
}

}  // namespace frg::unity
