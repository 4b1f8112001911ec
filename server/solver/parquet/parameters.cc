#include "server/solver/parquet/parameters.h"

#include <algorithm>
#include <bit>
#include <numbers>

#include "absl/strings/str_cat.h"
#include "common/numbers.h"
#include "server/solver/parquet/cost.h"
#include "server/solver/parquet/equation/equations.h"
#include "server/solver/solver.h"
#include "server/solver/unity/parameters.h"
#include "server/solver/unity/request.h"
#include "server/system/bands.h"
#include "server/system/parameter_values.h"
#include "server/system/zone.h"

namespace frg::parquet {
namespace {

// What a default may cost: on one core, and in memory.
constexpr double kDefaultSeconds = 200;
constexpr size_t kDefaultBytes = size_t{4} << 30;
constexpr double kMostSeconds = 1e6;

double Tidy(double x) { return RoundToDigits(x, 12) + 0.0; }

absl::Status CheckBetween(const char* name, double value, double low, double high) {
  if (value >= low && value <= high) return absl::OkStatus();
  return Invalid(name, " is ", Shortest(value), ", but must be from ", low, " to ", high);
}

double FillingOf(const pb::Parameters& own, const System& system, const ParameterValues& values) {
  if (own.has_filling()) return Tidy(own.filling());
  const double mu = OrThrow(ChemicalPotential(own, system));
  if (!std::isfinite(mu)) OrThrow(Invalid("mu is ", Shortest(mu), ", but must be a finite number"));
  const auto states = OrThrow(system.States(values));
  if (mu <= states->bottom() || mu >= states->top()) {
    OrThrow(Invalid("mu is ", Shortest(mu), ", but must lie between the ends of the bands, ",
                    states->bottom(), " and ", states->top()));
  }
  // The count of states has no more digits than these.
  return std::round(states->Filling(mu) * 1e5) / 1e5;
}

// All but the resolution.
absl::Status CheckPhysics(const Parameters& p) {
  const int full = 2 * p.model().lattice.size();
  if (!(p.filling > 0 && p.filling < full)) {
    return Invalid("filling is ", Shortest(p.filling), ", but must be between 0 and ", full);
  }
  const double reach = std::max(p.electrons->reach, p.system->bandwidth());
  FRG_RETURN_IF_ERROR(CheckBetween("temperature", p.temperature, RoundToDigits(2e-4 * reach, 1),
                                   RoundToDigits(10 * reach, 1)));
  return CheckBetween("accuracy", p.accuracy, 2e-4, 0.05);
}

// A Fourier transform takes a dense matrix for each prime factor, and an array goes out as one
// message.
absl::Status CheckSize(const Parameters& p) {
  constexpr int kLargestFactor = 200;
  constexpr int kMostEntries = 100'000;
  for (const int points : p.mesh.points) {
    int rest = points;
    for (int factor = 2; factor <= kLargestFactor; ++factor) {
      while (rest % factor == 0) rest /= factor;
    }
    if (rest > 1)
      return Invalid("mesh is ", points, ", but must have no prime factor above ", kLargestFactor);
  }
  const auto keeps_k = [](const Operation& each) { return each.OnWaveVectors().isIdentity(); };
  const std::vector<Operation>& symmetry = p.electrons->symmetry;
  const double stars = 1.0 * p.mesh.size() *
                       static_cast<double>(std::ranges::count_if(symmetry, keeps_k)) /
                       static_cast<double>(symmetry.size());
  const double entries = stars * std::pow(p.model().lattice.size(), 2);
  if (entries <= kMostEntries) return absl::OkStatus();
  return Invalid("this mesh gives the self-energy about ", RoundToDigits(entries, 2),
                 " entries at each frequency, but it may have ", kMostEntries);
}

bool IsAffordable(const Parameters& p) {
  const Cost cost = EstimateCost(p);
  return CheckSize(p).ok() && cost.seconds <= kDefaultSeconds && cost.bytes <= kDefaultBytes;
}

void SetDefaultMesh(Parameters& p) {
  // In one, two and three dimensions.
  constexpr std::array<double, 3> kFewest = {24, 12, 8};
  constexpr std::array<double, 3> kMost = {1024, 128, 24};
  constexpr double kThermalLengths = 1.6;
  const int dimension = p.system->dimension();
  double points = std::clamp(kThermalLengths * p.electrons->velocity / p.temperature,
                             kFewest[dimension - 1], kMost[dimension - 1]);
  for (p.mesh = p.UsualMesh(points); points > 1 && !IsAffordable(p);) {
    p.mesh = p.UsualMesh(points /= 1.3);
  }
}

void SetDefaultResolution(bool has_mesh, Parameters& p) {
  if (!has_mesh) SetDefaultMesh(p);
  while (p.range + kRangeMargin < p.electrons->span) {
    const std::optional<double> range = p.RangeAfter(p.range);
    if (!range) return;
    Parameters longer = p;
    longer.range = *range;
    if (!has_mesh) SetDefaultMesh(longer);
    // Longer bonds matter less than half of the mesh.
    const bool is_better = 2 * longer.mesh.points[0] >= p.mesh.points[0] && longer.Check().ok() &&
                           IsAffordable(longer);
    if (!is_better && p.Check().ok()) return;
    p = longer;
  }
}

}  // namespace

Electrons::Electrons(const System& system, const ParameterValues& values)
    : model(OrThrow(system.Evaluate(values))), symmetry(FindSymmetry(model)) {
  const int dimension = model.lattice.dimension;
  const Mesh mesh = Mesh::Even(dimension, dimension == 3 ? 6 : 12);
  std::vector<Eigen::VectorXd> levels(mesh.size());
  for (int k = 0; k < mesh.size(); ++k) levels[k] = Energies(model, mesh.Fraction(mesh.Point(k)));
  double low = INFINITY;
  double high = -INFINITY;
  for (int k = 0; k < mesh.size(); ++k) {
    low = std::min(low, levels[k].minCoeff());
    high = std::max(high, levels[k].maxCoeff());
    for (int i = 0; i < dimension; ++i) {
      Cell next = mesh.Point(k);
      ++next[i];
      const double step = (levels[mesh.Index(next)] - levels[k]).cwiseAbs().maxCoeff();
      velocity = std::max(velocity, step * mesh.points[i] / (2 * std::numbers::pi));
    }
  }
  reach = ReachOf(model, high - low);
  for (const VertexEntry& bare : model.vertex) {
    for (const Site& site : bare.sites) {
      const Bond bond{bare.sites[0].orbital, site.orbital, site.cell - bare.sites[0].cell};
      if (bare.value != 0) span = std::max(span, model.lattice.Length(bond));
    }
  }
}

Parameters Parameters::From(const pb::Solver& solver, const pb::Parameters& requested,
                            System::Pointer system) {
  if (system->spin_orbit()) {
    OrThrow(
        Invalid("the system has spin-orbit coupling, or hoppings that depend on spin, and the "
                "parquet solver takes neither; without a temperature the static flow does"));
  }
  const std::optional<double> temperature = GetParameter(requested, "temperature");
  if (!temperature) OrThrow(Invalid("the parquet solver needs a temperature"));
  const pb::Parameters of_system = WithoutOwnValues(solver, requested);
  Parameters p{.system = std::move(system), .system_name = requested.system()};
  p.values = OrThrow(p.system->Resolve(OrThrow(GivenValues(of_system))));
  for (auto& [name, value] : p.values) value = Tidy(value);
  p.electrons = std::make_shared<Electrons>(*p.system, p.values);
  p.filling = FillingOf(of_system, *p.system, p.values);
  p.temperature = Tidy(*temperature);
  if (requested.has_accuracy()) p.accuracy = Tidy(requested.accuracy());
  if (const auto points = GetParameter(requested, "bond_mesh")) {
    OrThrow(CheckBetween("bond_mesh", *points, 1, 32));
    p.bond_mesh = static_cast<int>(*points);
  }
  OrThrow(CheckPhysics(p));

  const bool has_mesh = !requested.mesh().empty();
  if (has_mesh) p.mesh = OrThrow(unity::GivenMesh(requested, p.system->dimension()));
  if (requested.has_range()) {
    p.range = Tidy(requested.range());
    OrThrow(CheckBetween("range", p.range, 0, unity::kMaxRange));
    if (!has_mesh) SetDefaultMesh(p);
  } else {
    SetDefaultResolution(has_mesh, p);
  }
  OrThrow(p.Check());
  return p;
}

pb::Parameters Parameters::ToMessage() const {
  pb::Parameters message;
  message.set_solver(kSolverName);
  if (!system_name.empty()) message.set_system(system_name);
  message.set_system_id(system->id());
  for (const auto& [name, value] : values) OrThrow(SetParameter(message, name, value));
  OrThrow(SetParameter(message, "temperature", temperature));
  if (bond_mesh) OrThrow(SetParameter(message, "bond_mesh", *bond_mesh));
  message.set_filling(filling);
  for (int i = 0; i < system->dimension(); ++i) message.add_mesh(mesh.points[i]);
  message.set_range(range);
  message.set_accuracy(accuracy);
  return message;
}

absl::Status Parameters::Check() const {
  return Guarded([&] {
    const std::vector<Bond> bonds = BondsWithin(range);
    FRG_RETURN_IF_ERROR(unity::CheckMesh(*system, model(), mesh, range, bonds));
    FRG_RETURN_IF_ERROR(CheckSize(*this));
    if (bond_mesh) {
      FRG_RETURN_IF_ERROR(unity::CheckMesh(*system, model(), mesh, 0, BondsWithin(0)));
      const Mesh coarse = Mesh::Even(system->dimension(), *bond_mesh);
      FRG_RETURN_IF_ERROR(unity::CheckMesh(*system, model(), coarse, range, bonds));
    }
    const double seconds = EstimateCost(*this).seconds;
    if (seconds <= kMostSeconds) return absl::OkStatus();
    return Invalid("this mesh and range would take about ", RoundToDigits(seconds / 86400, 2),
                   " days of one core, and may take ", std::floor(kMostSeconds / 86400));
  });
}

std::string Parameters::DescentKey() const {
  std::string key = absl::StrCat(kSolverName, "=", kSolverVersion, " system=", system->id());
  for (const auto& [name, value] : values) absl::StrAppend(&key, " ", name, "=", Shortest(value));
  return absl::StrCat(key, " filling=", Shortest(filling), " mesh=", MeshText(ToMessage()),
                      " range=", Shortest(range), " bond_mesh=", bond_mesh.value_or(0));
}

std::string Parameters::Key() const {
  return absl::StrCat(DescentKey(), " temperature=", Shortest(temperature),
                      " accuracy=", Shortest(accuracy));
}

std::vector<Bond> Parameters::BondsWithin(double length) const {
  std::vector<Bond> bonds = OrThrow(model().lattice.BondsWithin(length + kRangeMargin));
  if (bonds.size() > kMaxBonds) {
    OrThrow(Invalid("range ", Shortest(length), " has ", bonds.size(),
                    " bonds, but the parquet solver takes at most ", kMaxBonds));
  }
  return bonds;
}

std::optional<double> Parameters::RangeAfter(double length) const {
  const Lattice& lattice = model().lattice;
  // No gap between two shells is wider than a lattice vector.
  for (const double shell : lattice.Shells(OrThrow(lattice.BondsWithin(length + 1.1)))) {
    if (shell <= length + kRangeMargin) continue;
    if (OrThrow(lattice.BondsWithin(shell + kRangeMargin)).size() > kMaxBonds) break;
    return std::round(100 * shell) / 100;
  }
  return std::nullopt;
}

std::vector<Bond> Parameters::PairingBonds() const {
  const auto fits = [&](const std::vector<Bond>& bonds) {
    const Cell extent = unity::Extent(bonds);
    for (int i = 0; i < 3; ++i) {
      if (2 * extent[i] >= mesh.points[i]) return false;
    }
    return bonds.size() <= kMostPairingBonds;
  };
  double length = bond_mesh ? 0 : range;
  for (auto next = RangeAfter(length); next && *next < 1.45 && fits(BondsWithin(*next));
       next = RangeAfter(length)) {
    length = *next;
  }
  return BondsWithin(length);
}

Mesh Parameters::UsualMesh(double points) const {
  // These hold the points of high symmetry.
  const LatticeKind kind = KindOf(model().lattice);
  const int unit =
      kind == LatticeKind::kHexagonal || kind == LatticeKind::kStackedHexagonal ? 6 : 4;
  const std::vector<Bond> bonds = BondsWithin(range);
  Mesh usual;
  // 1, 2, 3, 4, 6, 8, 12 and so on.
  for (int factor = 1; usual.size() < unity::kMaxMeshPoints;
       factor += static_cast<int>(std::max(1U, std::bit_floor<unsigned>(factor) / 2))) {
    usual = Mesh::Even(system->dimension(), unit * factor);
    if (unit * factor < points) continue;
    if (unity::CheckMesh(*system, model(), usual, range, bonds).ok()) break;
  }
  return usual;
}

}  // namespace frg::parquet
