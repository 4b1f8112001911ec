#include "server/solver/unity/parameters.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "common/numbers.h"
#include "common/status.h"
#include "server/solver/unity/equation/bonds.h"
#include "server/solver/unity/truncation.h"

namespace frg::unity {
namespace {

// In one, two and three dimensions, and in units of E.
constexpr std::array<double, 3> kUsualScaleMin = {1e-4, 1e-4, 1e-2};

absl::Status Require(bool holds, const char* name, double value, const std::string& rule) {
  return holds ? absl::OkStatus() : Invalid(name, " is ", Shortest(value), ", but must ", rule);
}

std::string MeshText(const Mesh& mesh, int dimension) {
  return absl::StrJoin(mesh.points.begin(), mesh.points.begin() + dimension, "x");
}

absl::Status CheckMesh(const Parameters& p, const Model& model, const std::vector<Bond>& bonds) {
  const int dimension = model.lattice.dimension;
  const std::string mesh = MeshText(p.mesh, dimension);
  double points = 1;
  for (int i = 0; i < 3; ++i) {
    points *= p.mesh.points[i];
    if (p.mesh.points[i] < 1 || (i >= dimension && p.mesh.points[i] > 1)) {
      return Invalid("mesh is ", mesh, ", but must be positive in each of the ", dimension,
                     " directions");
    }
  }
  if (points > kMaxMeshPoints) {
    return Invalid("mesh is ", mesh, ", but must have at most ", kMaxMeshPoints, " points");
  }
  const Cell extent = Extent(bonds);
  for (int i = 0; i < dimension; ++i) {
    if (p.mesh.points[i] >= FewestPoints(extent, i)) continue;
    return Invalid(p.system->origins().Of("lattice", i), ": mesh ", mesh,
                   " is too small for range ", Shortest(p.range), ", whose bonds span ", extent[i],
                   " cells along this vector; it needs at least ", FewestPoints(extent, i),
                   " points");
  }
  const BondSet set(bonds, model.lattice.size());
  for (const VertexEntry& bare : model.vertex) {
    bool held = false;
    for (int pattern = 0; pattern < kPatterns && !held; ++pattern) {
      const std::optional<Entry> entry = set.Fit(pattern, bare.sites);
      held = entry.has_value();
      for (int i = 0; held && i < 3; ++i) held = 2 * std::abs(entry->cell[i]) < p.mesh.points[i];
    }
    if (held) continue;
    return Invalid(p.system->origins().Of("interaction", bare.term),
                   ": no channel holds this interaction: it reaches half way round mesh ", mesh,
                   "; take a finer mesh");
  }
  return absl::OkStatus();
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

absl::StatusOr<Parameters> Parameters::Defaults(System::Pointer system,
                                                const ParameterValues& values, double mu) {
  FRG_RETURN_IF_ERROR(Require(std::isfinite(mu), "mu", mu, "be a finite number"));
  return Guarded([&]() -> absl::StatusOr<Parameters> {
    Parameters p{.system = std::move(system), .mu = mu};
    FRG_ASSIGN_OR_RETURN(p.values, p.system->Resolve(values));
    p = p.Canonical();
    const auto model = p.model();
    p.level = std::make_shared<FermiLevel>(*p.system, p.values, *model, p.mu);
    SetDefaultRange(Mesh::Even(3, kMaxMeshPoints), p);
    SetDefaultMesh(p);
    // An orbital far from the Fermi level must not stop the flow by its bare interaction.
    std::vector<bool> far = p.level->skeleton->active;
    far.flip();
    p.vstop = std::max(4 * p.energy_unit(), RoundToDigits(2 * LargestInteraction(*model, far), 2));
    // The flow itself then says that such an interaction is outside the method.
    p.vstop = std::max(p.vstop, RoundToDigits(1.1 * LargestInteraction(*model), 2));
    p.scale_min = RoundToDigits(kUsualScaleMin[p.system->dimension() - 1] * p.energy_unit(), 12);
    return p;
  });
}

absl::Status Parameters::CheckResolution() const {
  FRG_ASSIGN_OR_RETURN(const auto model, system->SharedModel(values));
  FRG_ASSIGN_OR_RETURN(
      const std::vector<Bond> bonds,
      Guarded([&]() -> absl::StatusOr<std::vector<Bond>> { return BondsOf(*this); }));
  FRG_RETURN_IF_ERROR(
      Require(bonds.size() <= kMaxBonds, "range", range,
              absl::StrCat("give at most ", kMaxBonds, " bonds, not ", bonds.size())));
  return CheckMesh(*this, *model, bonds);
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

Parameters Parameters::Canonical() const {
  // A system's parameter need not be an energy, so its noise is measured by its default too.
  const auto tidy = [](double& x, double scale) {
    x = std::abs(x) < 1e-12 * scale ? 0 : RoundToDigits(x, 12) + 0.0;
  };
  Parameters p = *this;
  for (auto& [name, value] : p.values) {
    const auto usual = system->defaults().find(name);
    const bool has_scale = usual != system->defaults().end() && usual->second != 0;
    tidy(value, has_scale ? std::abs(usual->second) : std::min(1.0, system->bandwidth()));
  }
  tidy(p.mu, system->bandwidth());
  for (double* x : {&p.range, &p.vstop, &p.scale_min, &p.accuracy}) tidy(*x, 0);
  if (p.hop_range) tidy(*p.hop_range, 0);
  return p;
}

std::string Parameters::BandKey() const {
  const std::string hops = hop_range
                               ? absl::StrCat(" hop_range=", Shortest(*hop_range),
                                              " bands=", level->bands.first, "-", level->bands.last)
                               : "";
  return absl::StrCat("system=", system->id(), " ", system->BandKey(values), "mu=", Shortest(mu),
                      " mesh=", MeshText(mesh, system->dimension()), " range=", Shortest(range),
                      hops, " accuracy=", Shortest(accuracy), " start=", Shortest(start_scale()),
                      " ");
}

std::string Parameters::Key() const {
  std::string key = BandKey();
  for (const auto& [name, value] : values) absl::StrAppend(&key, name, "=", Shortest(value), " ");
  return absl::StrCat(key, "regulator=", RegulatorName(regulator), " vstop=", Shortest(vstop),
                      " scale_min=", Shortest(scale_min), " zoom=", zoom,
                      " unity=", kSolverVersion);
}

}  // namespace frg::unity
