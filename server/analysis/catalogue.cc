#include "server/analysis/catalogue.h"

#include <Eigen/Eigenvalues>

#include "common/eigensolver.h"
#include "common/numbers.h"
#include "common/parameters.h"
#include "common/status.h"
#include "common/stop.h"
#include "server/system/bands.h"
#include "server/system/canonical.h"
#include "server/system/fermi_bands.h"
#include "server/system/parameter_values.h"
#include "server/system/zone.h"

namespace frg {
namespace {

constexpr int kFermiMesh = 240;

google::protobuf::RepeatedField<double> Leading(const Eigen::VectorXd& vector, int count) {
  return {vector.data(), vector.data() + count};
}

using States = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd>;

States StatesAt(const Model& model, const Eigen::Vector3d& k) {
  PollStop();
  return States(model.Hamiltonian(k));
}

// Weights and spins are traces with the projector on the band's level, over its degeneracy.
pb::Bands::Character CharacterOf(const Model& model, const States& states, int band) {
  const Eigen::VectorXd& energies = Converged(states).eigenvalues();
  const double noise = 1e-7 * (1 + energies.cwiseAbs().maxCoeff());
  const auto first = (energies.array() < energies[band] - noise).count();
  const auto degeneracy = (energies.array() <= energies[band] + noise).count() - first;
  const Eigen::MatrixXcd level =
      states.eigenvectors().middleCols(first, degeneracy) / std::sqrt(degeneracy);
  pb::Bands::Character character;
  Eigen::Matrix2cd spin_density = Eigen::Matrix2cd::Zero();
  for (int row = 0; row < level.rows(); row += model.spins()) {
    const Eigen::MatrixXcd orbital = level.middleRows(row, model.spins());
    character.add_orbitals(static_cast<float>(orbital.squaredNorm()));
    if (model.spin_orbit) spin_density += orbital * orbital.adjoint();
  }
  for (int axis = 1; model.spin_orbit && axis <= 3; ++axis) {
    character.add_spin(static_cast<float>((Pauli(axis) * spin_density).trace().real()));
  }
  return character;
}

pb::Bands::Point& AddPoint(const Model& model, const Eigen::Vector3d& k, pb::Bands& bands) {
  pb::Bands::Point& point = *bands.add_points();
  *point.mutable_k() = Leading(k, model.lattice.dimension);
  *point.mutable_energies() = Leading(Energies(model, k), model.lattice.size());
  if (bands.orbitals().empty()) return point;
  const States states = StatesAt(model, k);
  for (int band = 0; band < model.lattice.size(); ++band) {
    *point.add_characters() = CharacterOf(model, states, band);
  }
  return point;
}

// Files often have three components whatever the dimension.
absl::StatusOr<Eigen::Vector3d> WaveVector(const pb::Vector& given, int dimension) {
  Eigen::Vector3d k = Eigen::Vector3d::Zero();
  const int size = given.components_size();
  if (size == dimension || size == 3) std::ranges::copy(given.components(), k.begin());
  if ((size != dimension && size != 3) || !k.allFinite() || !k.tail(3 - dimension).isZero(0)) {
    return Invalid("it needs ", dimension, " finite components, and any further ones must be 0");
  }
  return k;
}

void AddFermiSurface(const Model& model, const StateCount& states, double mu, pb::Bands& bands) {
  constexpr int kEnergies = 300;
  const int dimension = model.lattice.dimension;
  bands.set_mu(mu);
  bands.set_filling(states.Filling(mu));
  const double step = (states.top() - states.bottom()) / (kEnergies - 3);
  for (double energy : EvenTimes(states.bottom() - step, states.top() + step, kEnergies)) {
    pb::Bands::Density& density = *bands.add_density_of_states();
    density.set_energy(energy);
    density.set_states(states.DensityOfStates(energy, step));
  }
  const Eigen::Matrix3d reciprocal = ReciprocalVectors(model.lattice);
  for (const FermiPoint& fermi : FermiSurface(model, mu, kFermiMesh)) {
    pb::Bands::FermiPoint& point = *bands.add_fermi_surface();
    *point.mutable_k() = Leading(reciprocal * fermi.k, dimension);
    point.set_band(fermi.band);
    if (bands.orbitals().empty()) continue;
    *point.mutable_character() = CharacterOf(model, StatesAt(model, fermi.k), fermi.band);
  }
  for (const Eigen::Vector3d& corner : ZoneOutline(model.lattice)) {
    *bands.add_zone()->mutable_components() = Leading(corner, dimension);
  }
}

size_t BandsBytes(const pb::BandsRequest& request, const Model& model) {
  const size_t bands = model.lattice.size();
  // A point's energies are in the reply twice, once it is serialised.
  const size_t state = sizeof(double) + (request.characters() ? 60 + sizeof(float) * bands : 0);
  const size_t reply = request.kpoints_size() * (200 + 2 * state * bands);
  if (!request.fermi_surface()) return reply;
  const size_t mesh = Mesh::Even(std::min(2, model.lattice.dimension), kFermiMesh).size();
  return reply + CountingBytes(model) + mesh * (40 + sizeof(double) * bands);
}

}  // namespace

std::optional<pb::SystemInfo> AskForFiles(const pb::DefineSystemRequest& request) {
  if (!request.files().empty()) return std::nullopt;
  pb::System system = request.system();
  if (request.has_text()) {
    const absl::StatusOr<SystemSource> source = ReadToml(request.name(), request.text());
    if (source.ok()) system = source->system;  // defining it reports any mistake
  }
  pb::SystemInfo info;
  for (const std::string& name : WantedFiles(system)) {
    info.add_wanted_files(name);
    if (IsSpareFile(system, name)) info.add_spare_files(name);
  }
  if (info.wanted_files().empty()) return std::nullopt;
  return info;
}

pb::SystemInfo Describe(const std::string& name, const System& system, const SystemLabels& labels) {
  pb::SystemInfo info;
  info.set_name(name);
  info.set_id(system.id());
  info.set_dimension(system.dimension());
  for (const auto& orbital : system.canonical().orbitals()) info.add_orbitals(orbital.name());
  info.mutable_parameters()->insert(system.defaults().begin(), system.defaults().end());
  const Model model = OrThrow(system.Evaluate({}));
  info.set_energy_unit(FermiBands::Of(model, BandEdges(model), /*mu=*/0).width);
  *info.mutable_notes() = {system.notes().begin(), system.notes().end()};
  const auto built_in = BuiltInSystem(name);
  const bool is_built_in = built_in.ok() && (*built_in)->id() == system.id();
  info.set_text(is_built_in ? std::string(BuiltInSystems().at(name)) : ToToml(system.canonical()));
  *info.mutable_text() += LabelsToToml(labels);
  *info.mutable_labels() = labels;
  return info;
}

absl::StatusOr<pb::ListSystemsResponse> ListBuiltInSystems() {
  pb::ListSystemsResponse response;
  for (const auto& [name, text] : BuiltInSystems()) {
    FRG_ASSIGN_OR_RETURN(const System::Pointer system, BuiltInSystem(name));
    *response.add_systems() = Describe(name, *system);
  }
  return response;
}

absl::StatusOr<pb::Bands> ComputeBands(const pb::BandsRequest& request, Engine& engine,
                                       const KeepGoing& keep_going) {
  if (!NamesASystem(request.parameters())) return Invalid("system is missing; it has no default");
  if (request.kpoints_size() > kMaxKPoints) {
    return Invalid("kpoints has ", request.kpoints_size(), " points, but at most ", kMaxKPoints);
  }
  FRG_ASSIGN_OR_RETURN(const System::Pointer system,
                       engine.systems().Finder()(request.parameters()));
  FRG_ASSIGN_OR_RETURN(const ParameterValues values, GivenValues(request.parameters()));
  FRG_ASSIGN_OR_RETURN(const Model model, system->Evaluate(values, Hoppings::kAsGiven));
  Scheduler& scheduler = engine.scheduler();
  FRG_ASSIGN_OR_RETURN(
      const auto memory,
      scheduler.Reserve({"a band structure", BandsBytes(request, model)}, keep_going));
  const auto shown = scheduler.Show([] { return "bands are being computed"; });

  pb::Bands bands;
  if (request.characters()) {
    for (const auto& orbital : system->canonical().orbitals()) bands.add_orbitals(orbital.name());
  }
  for (const pb::Vector& given : request.kpoints()) {
    const absl::StatusOr<Eigen::Vector3d> k = WaveVector(given, system->dimension());
    if (!k.ok()) return Within(absl::StrCat("k point ", bands.points_size() + 1), k.status());
    AddPoint(model, *k, bands);
  }
  if (request.kpoints().empty()) {
    for (const PathPoint& on_path : HighSymmetryPath(model.lattice)) {
      pb::Bands::Point& point = AddPoint(model, on_path.k, bands);
      point.set_distance(on_path.distance);
      if (!on_path.label.empty()) point.set_label(on_path.label);
    }
  }
  if (!request.fermi_surface()) return bands;
  FRG_ASSIGN_OR_RETURN(const double mu, ChemicalPotential(request.parameters(), *system));
  FRG_ASSIGN_OR_RETURN(const auto states, system->States(values));
  AddFermiSurface(model, *states, mu, bands);
  return bands;
}

}  // namespace frg
