#include "server/solver/unity/cost.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/strings/str_join.h"
#include "common/memo.h"
#include "common/numbers.h"
#include "common/status.h"
#include "server/solver/step_shape.h"
#include "server/solver/unity/followers.h"
#include "server/solver/unity/line_propagator.h"
#include "server/solver/unity/responses.h"
#include "server/solver/unity/tables.h"
#include "server/solver/unity/truncation.h"
#include "server/system/symmetry.h"

namespace frg::unity {
namespace {

// What the cost depends on, besides scale_min and the accuracy.
struct Sizes {
  explicit Sizes(const Parameters& parameters) {
    const Layout layout = OrThrow(LayoutOf(parameters));
    const Cell extent = Extent(layout.bonds().all());
    const Responses responses(layout, parameters.start_scale());
    frame = responses.frame_size();
    stars = layout.padded_stars();
    entries = static_cast<double>(responses.entries());
    loop_entries = layout.entries(kParticleParticle) + layout.entries(kParticleHole);
    bonds = layout.bonds().size();
    orbitals = layout.lattice().size();
    const Model model = OrThrow(parameters.system->Evaluate(parameters.values));
    chain = orbitals * std::max(1, HoppingReach(model)[0]);
    model_bytes =
        static_cast<double>(model.hoppings.size()) * orbitals * orbitals * sizeof(Complex) +
        static_cast<double>(model.vertex.size()) * sizeof(VertexEntry);
    setup_bytes = CountingBytes(model) + SymmetrySearchBytes(model);
    near_cells = 4 * extent[0] + 3;
    columns = orbitals * orbitals;
    for (int cells : extent) columns *= 4 * cells + 1;
    for (const Channel& channel : layout.channels()) {
      for (const Block& block : layout.blocks(channel.pair)) {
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
                   Shortest(parameters.range));
  if (parameters.hop_range) {
    absl::StrAppend(&key, " ", *parameters.hop_range, " ", BondsOf(parameters).size());
  }
  double factor = 1;
  for (auto& [name, value] : generic.values) {
    factor += 0.0137;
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
    if (system.Evaluate(generic.values).ok()) found->emplace(generic);
    return Memo::Sized{found, sizeof(*found)};
  });
  return *sizes ? **sizes : Sizes(parameters);
}

// The lines of one pole, at a frequency in units of E, for bands of a usual velocity.
double Lines(const Parameters& parameters, const Sizes& sizes, double frequency) {
  const Resolution resolution(parameters.accuracy);
  const int dimension = parameters.system->dimension();
  const double even = resolution.decay_lengths * 0.3 / frequency;
  const double graded =
      resolution.far_lines * (1.5 + 0.15 * std::sqrt(sizes.chain) * std::log1p(even / 400));
  double lines = 1;
  for (int i = 1; i < dimension; ++i) {
    lines *= parameters.mesh.points[i] + std::min(even, dimension == 2 ? graded : kMostLinesIn3d);
  }
  return lines;
}

}  // namespace

Cost EstimateCost(const Parameters& parameters) {
  const Sizes s = LargestSizes(parameters);
  const Resolution resolution(parameters.accuracy);
  const double depth = std::log(parameters.start_scale() / parameters.scale_min);
  // Poles reach from far above the bands to the end of the last step's window.
  const double lowest = depth + 1.2 + resolution.Window(parameters.regulator).below;
  double lines = 0;
  double poles = 0;
  for (; poles * resolution.pole_spacing < lowest + 4.5; ++poles) {
    lines += Lines(parameters, s, std::exp(std::min(4.0, 4.5 - poles * resolution.pole_spacing)));
  }
  const double steps = (depth + 8) * std::exp(0.2 * std::max(0.0, resolution.tightness));
  const double pairs = s.orbitals * s.orbitals;
  const double shared_terms = s.entries * (s.bonds / pairs + 1) * s.mixing;
  const auto sum_bytes = [&](double stars, double lines_across) {
    const double batch = std::max(256.0, 2 * lines_across);
    return 32 * pairs * s.columns * stars +
           8 * batch * (s.near_cells + 2 * s.chain + 16) * (s.columns + 16 + 8 * pairs);
  };
  const double across = parameters.mesh.points[1] * parameters.mesh.points[2];

  Cost cost{.frame_floats = s.frame, .frames = static_cast<int>(1.3 * steps) * kFramesPerStep + 1};
  cost.table_bytes =
      static_cast<size_t>(4 * poles * s.loop_entries * s.stars + 400 * shared_terms +
                          32 * lines * (parameters.system->dimension() == 2 ? 1 : 0) + 1e6);
  cost.working_bytes =
      static_cast<size_t>(4 * 14 * s.entries * s.stars + sum_bytes(s.stars, across) +
                          200 * shared_terms + 3000 * s.bonds * s.bonds + 5 * s.model_bytes + 8e6) +
      s.setup_bytes;
  const double line_seconds = 3e-6 + 1e-6 * std::pow(s.chain, 2.3) +
                              1e-10 * s.stars * pairs * s.columns * (s.chain + s.near_cells / 10);
  cost.table_seconds =
      lines * line_seconds + 2e-8 * poles * s.stars * s.bonds * s.bonds + 5e-7 * shared_terms;
  cost.flow_seconds =
      6 * steps * (2e-11 * s.products + 2e-9 * s.entries * s.stars + 1e-8 * shared_terms) + 1e-3;
  if (parameters.zoom > 1) {
    // Followers have their own loops, on more lines, and the flow runs twice.
    const double share = kMostFollowers / s.stars;
    const double more_lines = std::pow(parameters.zoom, parameters.system->dimension() - 1);
    cost.working_bytes +=
        static_cast<size_t>(4 * kMostFollowers * (14 * s.entries + poles * s.loop_entries) +
                            sum_bytes(kMostFollowers, more_lines * across) +
                            16 * parameters.mesh.size() * parameters.zoom * more_lines);
    cost.flow_seconds = (2 + share) * cost.flow_seconds + (1 + share) * cost.table_seconds;
  }
  return cost;
}

}  // namespace frg::unity
