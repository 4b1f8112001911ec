#include "server/solver/unity/cost.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/strings/str_join.h"
#include "common/memo.h"
#include "common/numbers.h"
#include "common/status.h"
#include "server/numerics/step_shape.h"
#include "server/solver/unity/equation/responses.h"
#include "server/solver/unity/followers.h"
#include "server/solver/unity/loops/grid_loops.h"
#include "server/solver/unity/loops/line_propagator.h"
#include "server/solver/unity/tables.h"
#include "server/solver/unity/truncation.h"
#include "server/system/symmetry.h"

namespace frg::unity {
namespace {

// Times in seconds, fitted to measured flows.
constexpr double kPerProduct = 2e-11;      // a multiplication in -W L W
constexpr double kPerStateFloat = 2e-9;    // the other passes of one evaluation
constexpr double kPerSharedTerm = 1e-8;    // of shared_map.h, in one evaluation
constexpr double kPerBuiltTerm = 5e-7;     // to build that map
constexpr double kPerStoredLoop = 2e-8;    // an entry of a loop in bonds, into its blocks
constexpr double kPerLineProduct = 1e-10;  // a term of loop_sums.h
constexpr double kPerGridProduct = 2e-10;  // a term of grid_loops.h
constexpr double kPerFlow = 1e-3;

// Bytes. Those of a shared term and of a pair of bonds are fitted too.
constexpr double kFloat = sizeof(float), kComplexFloat = 2 * kFloat, kComplex = sizeof(Complex);
constexpr double kStateBytes = 14 * kFloat;  // for each float, in the integrator's copies
constexpr double kKeptTermBytes = 400, kWorkingTermBytes = 200, kBondPairBytes = 3000;
constexpr double kLeastTableBytes = 1e6, kLeastWorkingBytes = 8e6;

constexpr double kLogTopPole = 4.5;  // ln(frequency / E), far above the bands

// What the cost depends on, besides scale_min and the accuracy.
struct Sizes {
  explicit Sizes(const Parameters& parameters) {
    const Layout layout = OrThrow(LayoutOf(parameters));
    longest = Extent(layout.bonds().all());
    const Responses responses(layout, parameters.start_scale());
    frame = responses.frame_size();
    stars = layout.padded_stars();
    entries = static_cast<double>(responses.entries());
    loop_entries = layout.entries(kParticleParticle) + layout.entries(kParticleHole);
    bonds = layout.bonds().size();
    orbitals = layout.lattice().size();
    const auto model = parameters.model();
    chain = orbitals * std::max(1, HoppingReach(*model)[0]);
    model_bytes = static_cast<double>(model->bytes());
    setup_bytes = CountingBytes(*model) + SymmetrySearchBytes(*model);
    uses_grid = PrefersGrid(*model, parameters.accuracy);
    parts = model->HasRealHoppings() ? 1 : 2;
    near_cells = 4 * longest[0] + 3;
    columns = orbitals * orbitals;
    for (int cells : longest) columns *= 4 * cells + 1;
    for (const Channel& channel : layout.channels()) {
      for (const Block& block : layout.blocks(channel.pair)) {
        // A whole product and a triangular one, with padding. A complex term is four real ones.
        products += (block.is_real ? 1.5 : 6) * std::pow(block.size() + 3, 3) * stars;
      }
    }
    for (const BondOperation& operation : layout.operations()) {
      double images = 0;
      for (const SparseVector& image : operation.images[0]) {
        images += static_cast<double>(image.size());
      }
      mixing = std::max(mixing, std::pow(images / bonds, 2));
    }
  }

  size_t frame;
  size_t setup_bytes;  // to find the symmetry and to count the states
  double model_bytes;
  double stars, entries, loop_entries, bonds, orbitals;
  bool uses_grid;
  Cell longest;         // of the bonds
  double parts;         // 1 for real hoppings, and else 2
  double chain;         // the size of a line's blocks, and the most modes on either side
  double near_cells;    // along a line
  double columns;       // of the loop sums
  double products = 0;  // multiplications in one evaluation
  double mixing = 1;    // terms in an entry's image
};

// The parameters that differ from their defaults take generic values, which have the least
// symmetry. Those of the geometry keep theirs, since they decide which bonds are in range.
Sizes LargestSizes(const Parameters& parameters) {
  const System& system = *parameters.system;
  Parameters generic = parameters;
  std::string key =
      absl::StrCat("sizes ", system.id(), " ", absl::StrJoin(parameters.mesh.points, ","), " ",
                   Shortest(parameters.range), " ", Shortest(parameters.accuracy));
  if (parameters.hop_range) {
    absl::StrAppend(&key, " ", *parameters.hop_range, " ", BondsOf(parameters).size());
  }
  double factor = 1;
  for (auto& [name, value] : generic.values) {
    factor += 0.0137;  // any step that makes no two values equal
    const double usual = system.defaults().at(name);
    if (value == usual) continue;
    absl::StrAppend(&key, " ", name);
    if (system.geometry_parameters().contains(name)) {
      absl::StrAppend(&key, "=", Shortest(value));
    } else {
      value = factor * (usual != 0 ? usual : 0.01 * std::min(1.0, system.bandwidth()));
    }
  }
  const auto sizes = Memo::Shared().Get<std::optional<Sizes>>(key, [&] {
    const auto found = std::make_shared<std::optional<Sizes>>();
    if (system.SharedModel(generic.values).ok()) found->emplace(generic);
    return Memo::Sized{found, sizeof(*found)};
  });
  return *sizes ? **sizes : Sizes(parameters);
}

// The lines of one pole (line_rule.h), at a frequency in units of E. A graded rule is fitted.
double Lines(const Parameters& parameters, const Sizes& sizes, double frequency) {
  const Resolution resolution(parameters.accuracy);
  const int dimension = parameters.system->dimension();
  constexpr double kUsualVelocity = 0.3;  // in E times cells
  const double even = resolution.decay_lengths * kUsualVelocity / frequency;
  const double graded =
      resolution.far_lines * (1.5 + 0.15 * std::sqrt(sizes.chain) * std::log1p(even / 400));
  double lines = 1;
  for (int i = 1; i < dimension; ++i) {
    lines *= parameters.mesh.points[i] + std::min(even, dimension == 2 ? graded : kMostLinesIn3d);
  }
  return lines;
}

// What the loops of one set of wave vectors take, besides their table.
struct LoopCost {
  double kept_bytes, working_bytes, seconds;
};

// `zoom` is above 1 for followers.
LoopCost CostOfLines(const Parameters& parameters, const Sizes& s, int poles, double stars,
                     int zoom) {
  const Resolution resolution(parameters.accuracy);
  const int dimension = parameters.system->dimension();
  double lines = 0;
  for (int pole = 0; pole < poles; ++pole) {
    lines +=
        Lines(parameters, s, std::exp(std::min(4.0, kLogTopPole - pole * resolution.pole_spacing)));
  }
  const double pairs = s.orbitals * s.orbitals;
  const double across =
      parameters.mesh.points[1] * parameters.mesh.points[2] * std::pow(zoom, dimension - 1);
  const double batch = std::max(256.0, 2 * across);
  const double solving = 3e-6 + 1e-6 * std::pow(s.chain, 2.3);  // fitted seconds for one line
  const double summing =
      kPerLineProduct * stars * pairs * s.columns * (s.chain + s.near_cells / 10);
  const double sums = 4 * kComplexFloat * pairs * s.columns * stars;
  // For each line of a batch, each near cell and mode has a padded row of factors.
  const double factors =
      kComplexFloat * batch * (s.near_cells + 2 * s.chain + 16) * (s.columns + 16 + 8 * pairs);
  return {dimension == 2 ? 2 * sizeof(LineSize) * lines : 0, sums + factors,
          lines * (solving + summing)};
}

LoopCost CostOfGrid(const Parameters& parameters, const Sizes& s, int poles, double stars,
                    int zoom) {
  const Resolution resolution(parameters.accuracy);
  const int dimension = parameters.system->dimension();
  const Mesh grid = GridFor(parameters, s.longest);
  const double cells = grid.size();
  double window = 1;
  for (int i = 0; i < dimension; ++i) window *= grid.points[i] + 4 * s.longest[i] + 1;
  // A Fermi surface twice as large as the zone's section, for every three orbitals.
  const double sharp =
      std::pow(cells, 1 - 1.0 / dimension) * 4 * resolution.sharp_margin * (1 + s.orbitals / 3);
  const double nodes = dimension * std::pow(resolution.Segments(dimension, grid) + 1, dimension);
  const double pairs = s.orbitals * s.orbitals;
  const double bands = kComplexFloat * (pairs + s.orbitals) * cells;
  const double sharp_states = sizeof(double) * (nodes + s.bonds / 4 + 8) * sharp;
  const double propagator = window * (kComplex * (pairs + 32) + kComplexFloat * s.parts * pairs);
  const double means_and_sums = kComplex * (nodes * sharp + s.loop_entries * stars);
  // Fitted seconds: for one H(k), for one pole's propagator, and for one pair of sharp states.
  const double diagonalising = 2e-6 + 1e-7 * pairs + 5e-9 * pairs * s.orbitals;
  const double transforming = 1e-8 * (pairs + 32) * cells;
  const double covariance = 2e-7 + 3e-11 * s.loop_entries;
  // About half of the poles are so low that they need the whole window and the sharp states.
  const double low_pole = kPerGridProduct * s.loop_entries * s.parts * cells * (zoom > 1 ? 4 : 1) +
                          2 * stars * sharp * sharp / cells * covariance;
  return {bands + sharp_states, propagator + means_and_sums,
          (cells + sharp * std::pow(2, dimension)) * diagonalising +
              poles * (low_pole / 2 + transforming)};
}

}  // namespace

Cost EstimateCost(const Parameters& parameters) {
  const Sizes s = LargestSizes(parameters);
  const Resolution resolution(parameters.accuracy);
  const double depth = std::log(parameters.start_scale() / parameters.scale_min);
  // Poles reach from far above the bands to the end of the last step's window.
  const double lowest = depth + 1.2 + resolution.Window(parameters.regulator).below;
  const int poles = static_cast<int>(std::ceil((lowest + kLogTopPole) / resolution.pole_spacing));
  // About one for each unit of l and 8 for the two ends, and more at a tighter tolerance.
  const double steps = (depth + 8) * std::exp(0.2 * std::max(0.0, resolution.tightness));
  const double shared_terms = s.entries * (s.bonds / (s.orbitals * s.orbitals) + 1) * s.mixing;
  const auto loops_of = [&](double stars, int zoom) {
    LoopCost loops = (s.uses_grid ? CostOfGrid : CostOfLines)(parameters, s, poles, stars, zoom);
    loops.kept_bytes += kFloat * poles * s.loop_entries * stars;
    loops.seconds += kPerStoredLoop * poles * stars * s.bonds * s.bonds;
    return loops;
  };
  constexpr double kEvaluationsPerStep = 6;
  constexpr double kSpareSteps = 1.3;
  constexpr double kModelCopies = 5;

  const LoopCost loops = loops_of(s.stars, 1);
  Cost cost{.frame_floats = s.frame,
            .frames = static_cast<int>(kSpareSteps * steps) * kFramesPerStep + 1};
  cost.uses_grid = s.uses_grid;
  cost.table_bytes =
      static_cast<size_t>(loops.kept_bytes + kKeptTermBytes * shared_terms + kLeastTableBytes);
  cost.working_bytes =
      static_cast<size_t>(kStateBytes * s.entries * s.stars + loops.working_bytes +
                          kWorkingTermBytes * shared_terms + kBondPairBytes * s.bonds * s.bonds +
                          kModelCopies * s.model_bytes + kLeastWorkingBytes) +
      s.setup_bytes;
  cost.table_seconds = loops.seconds + kPerBuiltTerm * shared_terms;
  const double evaluation = kPerProduct * s.products + kPerStateFloat * s.entries * s.stars +
                            kPerSharedTerm * shared_terms;
  cost.flow_seconds = kEvaluationsPerStep * steps * evaluation + kPerFlow;
  if (parameters.zoom > 1) {
    // Followers have their own loops and 16 bytes for each fine point, and the flow runs twice.
    const LoopCost own = loops_of(kMostFollowers, parameters.zoom);
    cost.working_bytes += static_cast<size_t>(
        kStateBytes * s.entries * kMostFollowers + own.kept_bytes + own.working_bytes +
        16 * parameters.mesh.size() * std::pow(parameters.zoom, parameters.system->dimension()));
    cost.flow_seconds = (2 + kMostFollowers / s.stars) * cost.flow_seconds + own.seconds;
  }
  return cost;
}

}  // namespace frg::unity
