#include "server/solver/parquet/cost.h"

#include <algorithm>
#include <thread>

#include "server/solver/parquet/algebra/anderson.h"
#include "server/solver/parquet/equation/shared_entries.h"
#include "server/solver/parquet/frequencies/grids.h"

namespace frg::parquet {
namespace {

Cost CostOn(const Parameters& p, const Mesh& mesh, double range) {
  constexpr double kPasses = 30;                // with those of the way down, which are cheaper
  constexpr double kSecondsPerProduct = 2e-10;  // of two complex numbers in a kernel
  constexpr double kSecondsPerElement = 2e-8;   // of an array, for all passes over it
  constexpr double kKeptRungs = 25;
  const unity::Layout layout(p.model(), p.electrons->symmetry, mesh, p.BondsWithin(range));
  const Grids grids(p.temperature, p.electrons->reach, p.accuracy);
  const double bonds = layout.bonds().size();
  const double entries = CountSharedEntries(layout.bonds());
  const double of_one = std::pow(layout.lattice().size(), 2) * mesh.size();
  const double of_pairs = bonds * bonds * mesh.size();

  double products = 0;
  double elements = 0;
  double of_task = 0;
  for (const Line& line : grids.lines) {
    const double size = bonds * line.width();
    const double points = line.width() * line.width();
    const double closings = line.width() * grids.slots();
    const double solves = kChannels * layout.star_count();
    products += solves * size * size * (range > 0 ? 2 * size : size) +
                2 * closings * grids.slots() * of_one / 2;
    elements += solves * size * size / 2 + 2 * line.width() * of_pairs + 10 * points * entries;
    of_task =
        std::max(of_task, 4 * size * size + 8 * points * entries + 3 * line.width() * of_pairs +
                              (closings + grids.slots()) * of_one);
  }

  const auto lines = static_cast<double>(grids.lines.size());
  const double threads = std::min<double>(2 * lines, std::thread::hardware_concurrency());
  const double state = kPatterns * entries * grids.offsets.back() +
                       grids.slots() * of_one * layout.star_count() / mesh.size();
  // The arrays with their copies, and the torus of the gap equation.
  const double results =
      (60 * lines * bonds * bonds + 5 * std::pow(kMostPairingBonds, 2)) * layout.star_count();
  const double numbers = threads * of_task + (2 * Anderson::kMemory + kKeptRungs) * state +
                         (2 * lines + 8) * grids.slots() * of_one + results;
  // A point (s, s') has about one place and six lookups.
  const double tables = 600.0 * grids.offsets.back();
  return {kPasses * (kSecondsPerProduct * products + kSecondsPerElement * elements),
          static_cast<size_t>(numbers * sizeof(Number) + tables) + (size_t{16} << 20)};
}

}  // namespace

Cost EstimateCost(const Parameters& p) {
  if (!p.bond_mesh) return CostOn(p, p.mesh, p.range);
  const Cost on_site = CostOn(p, p.mesh, 0);
  const Cost longer = CostOn(p, Mesh::Even(p.system->dimension(), *p.bond_mesh), p.range);
  return {on_site.seconds + longer.seconds, on_site.bytes + longer.bytes};
}

}  // namespace frg::parquet
