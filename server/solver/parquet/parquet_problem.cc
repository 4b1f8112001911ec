#include "server/solver/parquet/parquet_problem.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "common/numbers.h"
#include "common/stop.h"
#include "server/solver/parquet/cost.h"
#include "server/solver/parquet/results/arrays.h"
#include "server/solver/parquet/results/observables.h"
#include "server/solver/parquet/results/pairing.h"
#include "server/solver/parquet/results/pictures.h"
#include "server/solver/parquet/results/trust.h"
#include "server/solver/unity/request.h"
#include "server/system/parameter_values.h"

namespace frg {
namespace {

constexpr const char* kParquetDescription = R"pb(
  help: "The parquet approximation at a temperature: frequencies, self-energy and a fixed filling"
  takes_system: true
  derived: "pictures"
  parameters {
    name: "temperature"
    label: "T"
    selects: true
    help: "With a system, it selects the parquet solver"
  }
  parameters { name: "filling" label: "electrons per cell" help: "Electrons per cell" }
  parameters {
    name: "mu"
    label: "μ"
    occasional: true
    help: "Or the Fermi level at which the free bands have that filling (default 0)"
  }
  parameters {
    name: "mesh"
    role: RESOLUTION
    whole: true
    help: "Points of k and q: one number, or one for each direction (default: by the temperature)"
  }
  parameters {
    name: "range"
    role: RESOLUTION
    help: "The longest bond (default: what the interaction spans)"
  }
  parameters {
    name: "bond_mesh"
    role: RESOLUTION
    whole: true
    occasional: true
    help: "What the bonds between sites change is found on this coarser mesh, and added"
  }
  parameters {
    name: "accuracy"
    role: NUMERICAL
    help: "Relative error aimed at, from frequencies and iteration (default 0.005)"
  }
  observables {
    name: "chemical_potential"
    label: "μ"
    help: "Of the Hamiltonian as it is written"
    tolerance: 0.02
    negligible: 0.02
  }
  observables { name: "energy" label: "E" help: "Per cell" tolerance: 0.02 negligible: 0.01 }
  observables {
    name: "interaction_energy"
    label: "interaction energy"
    help: "Per cell"
    tolerance: 0.05
    negligible: 0.002
  }
  observables {
    name: "double_occupancy"
    label: "double occupancy"
    help: "The mean over orbitals with a Hubbard U, where there is no other interaction"
    tolerance: 0.05
    negligible: 0.001
  }
  observables {
    name: "chi_spin"
    label: "spin susceptibility"
    help: "Static, of the spin along z: its largest eigenvalue in orbitals, over all q"
    tolerance: 0.1
    negligible: 0.001
  }
  observables {
    name: "chi_charge"
    label: "charge susceptibility"
    help: "The same for the density"
    tolerance: 0.1
    negligible: 0.001
  }
  observables {
    name: "chi_pair_at_rest"
    label: "pair susceptibility"
    help: "The same for on-site pairs, at q = 0"
    tolerance: 0.1
    negligible: 0.001
  }
  observables {
    name: "xi_spin"
    label: "spin correlation length"
    help: "From the curvature of the peak of chi_spin, in units of the shortest lattice vector"
    tolerance: 0.3
    negligible: 1
  }
  observables {
    name: "xi_charge"
    label: "charge correlation length"
    help: "The same for chi_charge"
    tolerance: 0.3
    negligible: 1
  }
  observables {
    name: "im_sigma_local"
    label: "local Im Σ(iπT)"
    help: "The mean over k and orbitals"
    tolerance: 0.1
    negligible: 1e-4
  }
  observables {
    name: "im_sigma_x"
    label: "Im Σ(X, iπT)"
    help: "The mean over orbitals, at half of the first reciprocal vector"
    tolerance: 0.1
    negligible: 1e-4
  }
  observables {
    name: "quasiparticle_weight"
    label: "Z"
    help: "1 / (1 - im_sigma_local / (pi T))"
    tolerance: 0.05
  }
  observables {
    name: "pairing_eigenvalue"
    label: "pairing eigenvalue"
    help: "The largest, with bonds to the nearest cells. It reaches 1 at a transition."
    tolerance: 0.2
    negligible: 0.02
  }
  observables {
    name: "method_error"
    label: "error of the method"
    help: "The relative error to expect in the self-energy, from the parquet approximation itself"
    tolerance: 0.3
    negligible: 0.02
  }
)pb";

const pb::Solver& ParquetDescription() {
  static const auto* const description = new pb::Solver(
      Description({parquet::kSolverName, parquet::kSolverVersion}, kParquetDescription));
  return *description;
}

std::unique_ptr<parquet::Descent> DescentOf(const parquet::Parameters& p, const Mesh& mesh,
                                            double range) {
  return std::make_unique<parquet::Descent>(
      parquet::Setting({p.model(), p.electrons->symmetry, mesh, p.BondsWithin(range)}, p.filling,
                       p.system->canonical().mean_field() == "included"));
}

struct ParquetTables final : Tables {
  size_t bytes() const override { return descent->bytes(); }

  std::unique_ptr<parquet::Descent> descent;
};

class ParquetProblem final : public Problem {
 public:
  explicit ParquetProblem(parquet::Parameters parameters)
      : p_(std::move(parameters)), cost_(parquet::EstimateCost(p_)) {}

  pb::Parameters Parameters() const override { return p_.ToMessage(); }
  std::string Key() const override { return p_.Key(); }
  std::string SharedKey() const override { return p_.DescentKey(); }
  SolverVersion Version() const override { return {parquet::kSolverName, parquet::kSolverVersion}; }
  int Bonds() const override { return static_cast<int>(p_.BondsWithin(p_.range).size()); }
  size_t Memory(pb::Keep /*keep*/) const override { return cost_.bytes; }
  double Seconds() const override { return cost_.seconds; }

  // The mesh grows by half with each rung. Every second answer has a further shell of bonds, and so
  // does a full check, on the coarsest mesh that holds them; but only if that costs little.
  ProblemPtr Finer(int rung, Purpose purpose) const override {
    constexpr double kCheckAccuracy = 0.02;
    const bool is_check = purpose == Purpose::kCheck;
    if (rung > (is_check ? 1 : 6)) return nullptr;
    parquet::Parameters finer = p_;
    for (int i = 0; i < p_.system->dimension(); ++i) {
      const double points = p_.mesh.points[i] * std::pow(1.4, std::max(rung, 1));
      finer.mesh.points[i] = p_.UsualMesh(0.93 * points).points[0];
    }
    if (is_check) finer.accuracy = std::min(kCheckAccuracy, RoundToDigits(2 * p_.accuracy, 12));
    if (!finer.Check().ok()) return nullptr;
    for (int shell = 0; shell < (rung + 1) / 2; ++shell) finer = WithLongerBonds(finer, is_check);
    return std::make_shared<ParquetProblem>(std::move(finer));
  }

  std::unique_ptr<const Tables> MakeTables() const override {
    auto tables = std::make_unique<ParquetTables>();
    tables->descent = DescentOf(p_, p_.mesh, p_.bond_mesh ? 0 : p_.range);
    return tables;
  }

  absl::StatusOr<Solution> Solve(const Tables& tables, const SolveOptions& options) const override {
    return Stoppable(Until(options.stop), [&]() -> absl::StatusOr<Solution> {
      const auto progress = [&](double temperature, double margin) {
        if (options.on_step) options.on_step(temperature, 1 / margin);
      };
      const parquet::Descent& descent = *dynamic_cast<const ParquetTables&>(tables).descent;
      FRG_ASSIGN_OR_RETURN(const parquet::Solved solved,
                           descent.Solve(p_.temperature, p_.accuracy, progress));
      std::map<std::string, double> values = parquet::Measure(solved);
      FRG_RETURN_IF_ERROR(parquet::CheckMethodError(values.at("method_error")));
      if (p_.bond_mesh) AddLongerBonds(values);

      Solution solution;
      values["pairing_eigenvalue"] = AddPairing(solved, solution);
      solution.summary.set_filling(p_.filling);
      std::vector<std::string> notes = parquet::Warnings(solved, values);
      if (p_.electrons->span > p_.range + kRangeMargin) {
        notes.emplace_back(
            "The interaction reaches beyond the bonds, and acts there through one channel alone. A "
            "longer range brings it into the others.");
      }
      if (p_.bond_mesh) {
        notes.emplace_back(
            "The arrays and the pairing eigenvalues come from a vertex with on-site bonds alone.");
      }
      if (p_.PairingBonds().size() == p_.BondsWithin(0).size()) {
        notes.emplace_back(
            "The pairing eigenvalues are those of on-site pairs alone, since longer bonds do not "
            "fit.");
      }
      if (!notes.empty()) solution.summary.set_note(absl::StrJoin(notes, " "));
      for (const auto& [name, value] : values) {
        (*solution.summary.mutable_observables())[name].set_value(value);
      }
      for (const auto& [name, array] : parquet::ArraysOf(solved)) {
        (*solution.details.mutable_arrays())[name] = array.ToMessage();
      }
      return solution;
    });
  }

 private:
  // Unchanged if that would cost too much.
  static parquet::Parameters WithLongerBonds(const parquet::Parameters& p, bool is_check) {
    const std::optional<double> range = p.RangeAfter(p.range);
    if (!range) return p;
    parquet::Parameters longer = p;
    longer.range = *range;
    // Six points hold the wave vectors of high symmetry, and bonds to the next cell.
    longer.bond_mesh = 6;
    if (!longer.Check().ok()) longer.bond_mesh = longer.UsualMesh(0).points[0];
    const double affordable = 2 * parquet::EstimateCost(p).seconds + (is_check ? 5 : 300);
    return longer.Check().ok() && parquet::EstimateCost(longer).seconds <= affordable ? longer : p;
  }

  // Returns the largest eigenvalue.
  double AddPairing(const parquet::Solved& solved, Solution& solution) const {
    const parquet::Torus wide(p_.model(), p_.electrons->symmetry, p_.mesh, p_.PairingBonds());
    const double mu = solved.equations->free().mu;
    const unity::FermiLevel level(*p_.system, p_.values, p_.model(), mu);
    orders::Namer namer(p_.model(), mu, level.bands, *level.skeleton);
    double largest = 0;
    for (const unity::Multiplet& mode : parquet::PairingModes(solved, wide)) {
      largest = std::max(largest, -mode.eigenvalue);
      const unity::Order order = NameOrder(namer, wide.layout(), mode);
      const std::string name = "pairing_" + order.name.label;
      if (!solution.summary.mutable_lowest()->insert({name, mode.eigenvalue}).second) continue;
      pb::Contender& contender = *solution.details.add_contenders();
      contender.set_name(name);
      contender.set_order(order.name.label);
      contender.set_eigenvalue(mode.eigenvalue);
      unity::SetInstability(order, *p_.system, *contender.mutable_mode());
    }
    return largest;
  }

  void AddLongerBonds(std::map<std::string, double>& values) const {
    const Mesh mesh = Mesh::Even(p_.system->dimension(), *p_.bond_mesh);
    for (const auto& [range, sign] : {std::pair{p_.range, 1}, {0, -1}}) {
      const auto descent = DescentOf(p_, mesh, range);
      for (const auto& [name, value] :
           parquet::Measure(OrThrow(descent->Solve(p_.temperature, p_.accuracy)))) {
        values[name] += sign * value;
      }
    }
  }

  parquet::Parameters p_;
  parquet::Cost cost_;
};

absl::StatusOr<ProblemPtr> ResolveParquetProblem(const pb::Parameters& requested,
                                                 const System::Pointer& system) {
  return Guarded([&]() -> absl::StatusOr<ProblemPtr> {
    return std::make_shared<ParquetProblem>(
        parquet::Parameters::From(ParquetDescription(), requested, system));
  });
}

Named<SmallArray> DerivePictures(const std::string& /*group*/, const pb::Flow& flow,
                                 const System::Pointer& system) {
  const ParameterValues values =
      OrThrow(GivenValues(WithoutOwnValues(ParquetDescription(), flow.parameters())));
  return parquet::PicturesOf(flow, OrThrow(system->Geometry(values)));
}

}  // namespace

Solver ParquetSolver() {
  return {.description = ParquetDescription(),
          .resolve = ResolveParquetProblem,
          .derive = DerivePictures};
}

}  // namespace frg
