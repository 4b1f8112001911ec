// The bounds that the parameters of parameters.h must keep.
#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "common/numbers.h"
#include "server/solver/unity/equation/bonds.h"
#include "server/solver/unity/parameters.h"
#include "server/solver/unity/truncation.h"

namespace frg::unity {
namespace {

absl::Status Require(bool holds, const char* name, double value, const std::string& rule) {
  return holds ? absl::OkStatus() : Invalid(name, " is ", Shortest(value), ", but must ", rule);
}

absl::Status CheckScaleMin(const Parameters& p) {
  const double unit = p.start_scale();
  FRG_RETURN_IF_ERROR(Require(p.scale_min > 0 && p.scale_min < unit, "scale_min", p.scale_min,
                              absl::StrCat("be positive and below the start scale ", unit)));
  // Rounding errors in the propagators grow like (energy / scale)^2.
  const double lowest = RoundToDigits(1e-6 * std::min(unit, p.energy_unit()), 2);
  return Require(p.scale_min >= lowest, "scale_min", p.scale_min,
                 absl::StrCat("be at least ", lowest,
                              ": the loops of these bands cannot resolve a lower scale"));
}

}  // namespace

absl::Status CheckMesh(const System& system, const Model& model, const Mesh& mesh, double range,
                       const std::vector<Bond>& bonds) {
  const int dimension = model.lattice.dimension;
  const std::string text = absl::StrJoin(mesh.points.begin(), mesh.points.begin() + dimension, "x");
  double points = 1;
  for (int i = 0; i < 3; ++i) {
    points *= mesh.points[i];
    if (mesh.points[i] < 1 || (i >= dimension && mesh.points[i] > 1)) {
      return Invalid("mesh is ", text, ", but must be positive in each of the ", dimension,
                     " directions");
    }
  }
  if (points > kMaxMeshPoints) {
    return Invalid("mesh is ", text, ", but must have at most ", kMaxMeshPoints, " points");
  }
  const Cell extent = Extent(bonds);
  for (int i = 0; i < dimension; ++i) {
    if (mesh.points[i] >= FewestPoints(extent, i)) continue;
    return Invalid(system.origins().Of("lattice", i), ": mesh ", text, " is too small for range ",
                   Shortest(range), ", whose bonds span ", extent[i],
                   " cells along this vector; it needs at least ", FewestPoints(extent, i),
                   " points");
  }
  const BondSet set(bonds, model.lattice.size());
  for (const VertexEntry& bare : model.vertex) {
    bool held = false;
    for (int pattern = 0; pattern < kPatterns && !held; ++pattern) {
      const std::optional<Entry> entry = set.Fit(pattern, bare.sites);
      held = entry.has_value();
      for (int i = 0; held && i < 3; ++i) held = 2 * std::abs(entry->cell[i]) < mesh.points[i];
    }
    if (held) continue;
    return Invalid(system.origins().Of("interaction", bare.term),
                   ": no channel holds this interaction: it reaches half way round mesh ", text,
                   "; take a finer mesh");
  }
  return absl::OkStatus();
}

absl::Status Parameters::CheckResolution() const {
  FRG_ASSIGN_OR_RETURN(const auto model, system->SharedModel(values));
  FRG_ASSIGN_OR_RETURN(
      const std::vector<Bond> bonds,
      Guarded([&]() -> absl::StatusOr<std::vector<Bond>> { return BondsOf(*this); }));
  FRG_RETURN_IF_ERROR(
      Require(bonds.size() <= kMaxBonds, "range", range,
              absl::StrCat("give at most ", kMaxBonds, " bonds, not ", bonds.size())));
  return CheckMesh(*system, *model, mesh, range, bonds);
}

absl::Status Parameters::Check() const {
  FRG_ASSIGN_OR_RETURN(const auto model, system->SharedModel(values));
  const double unit = energy_unit();
  FRG_RETURN_IF_ERROR(Require(std::isfinite(mu), "mu", mu, "be a finite number"));
  FRG_RETURN_IF_ERROR(CheckResolution());

  // No energy of the bands is further than this from mu.
  double largest_energy = model->hoppings.contains({}) ? 0 : std::abs(mu);
  for (auto [cell, hopping] : model->hoppings) {
    if (cell == Cell{}) hopping.diagonal().array() -= mu;
    largest_energy += hopping.cwiseAbs().rowwise().sum().maxCoeff();
  }
  if (!(largest_energy <= 1e4 * unit)) {
    return Invalid("the bands reach ", largest_energy, " from mu = ", Shortest(mu),
                   ", which is over 10,000 times their width at the Fermi level, ", unit);
  }
  const double bare = LargestInteraction(*model);
  const double highest = 125 * std::max(unit, system->bandwidth());
  FRG_RETURN_IF_ERROR(
      Require(vstop > bare && vstop <= highest, "vstop", vstop,
              absl::StrCat("exceed the bare interaction (", bare, ") and be at most ", highest)));
  FRG_RETURN_IF_ERROR(Require(accuracy >= 1e-4 && accuracy <= 0.1, "accuracy", accuracy,
                              "lie between 0.0001 and 0.1"));
  constexpr double kMostFinePoints = 2e6;
  FRG_RETURN_IF_ERROR(
      Require(zoom >= 1 && zoom <= kMaxZoom &&
                  mesh.size() * std::pow(zoom, system->dimension()) <= kMostFinePoints,
              "zoom", zoom,
              absl::StrCat("lie between 1 and ", kMaxZoom,
                           ", and give a mesh of at most 2 million points")));
  return CheckScaleMin(*this);
}

}  // namespace frg::unity
