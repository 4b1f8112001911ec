// A toy solver that gives only observables: the density and the energy of a system without its
// interactions, at a temperature. tests/CMakeLists.txt links it into a frgd and a frg-worker.
#include "absl/strings/str_format.h"
#include "server/solver/solvers.h"
#include "server/system/bands.h"
#include "server/system/parameter_values.h"

namespace frg {
namespace {

const SolverVersion kToyVersion{"free", 1};

constexpr const char* kToyDescription = R"pb(
  help: "Electrons without interaction"
  takes_system: true
  parameters { name: "mu" label: "μ" help: "Chemical potential (default 0)" }
  parameters { name: "temperature" label: "T" help: "Above 0 (default 1)" }
  parameters {
    name: "k_points"
    role: RESOLUTION
    whole: true
    help: "Along each direction, up to 256 (default 16)"
  }
  observables {
    name: "density"
    label: "n"
    unit: "per cell"
    help: "Electrons"
    tolerance: 0.01
    negligible: 1e-4
  }
  observables {
    name: "energy"
    label: "E"
    help: "Of the hoppings, per cell"
    tolerance: 0.01
    negligible: 1e-4
  }
)pb";

class FreeElectrons final : public Problem {
 public:
  FreeElectrons(pb::Parameters complete, Model model)
      : complete_(std::move(complete)), model_(std::move(model)) {}

  pb::Parameters Parameters() const override { return complete_; }
  SolverVersion Version() const override { return kToyVersion; }
  size_t Memory(pb::Keep /*keep*/) const override { return 1 << 20; }
  double Seconds() const override { return 1e-6 * mesh().size(); }

  std::string Key() const override {
    std::string key = absl::StrCat(kToyVersion.name, kToyVersion.number, complete_.system_id());
    for (const std::string& name : ParameterNames(complete_)) {
      absl::StrAppendFormat(&key, " %s=%a", name, GetParameter(complete_, name).value_or(0));
    }
    return key;
  }

  ProblemPtr Finer(int rung, Purpose /*purpose*/) const override {
    pb::Parameters finer = complete_;
    const double points = finer.mutable_values()->at("k_points") *= 1 << rung;
    return points > 256 ? nullptr : std::make_shared<FreeElectrons>(finer, model_);
  }

  absl::StatusOr<Solution> Solve(const Tables& /*tables*/,
                                 const SolveOptions& /*options*/) const override {
    const double temperature = complete_.values().at("temperature");
    if (temperature < 1e-3) return absl::OutOfRangeError("it is too cold for a plain sum over k");
    const Mesh points = mesh();
    const double weight = (model_.spin_orbit ? 1.0 : 2.0) / points.size();
    double density = 0;
    double energy = 0;
    for (int k = 0; k < points.size(); ++k) {
      for (const double level : Energies(model_, points.Fraction(points.Point(k)))) {
        const double electrons = weight / (1 + std::exp((level - complete_.mu()) / temperature));
        density += electrons;
        energy += electrons * level;
      }
    }
    Solution solution;
    (*solution.summary.mutable_observables())["density"].set_value(density);
    (*solution.summary.mutable_observables())["energy"].set_value(energy);
    return solution;
  }

 private:
  Mesh mesh() const {
    return Mesh::Even(model_.lattice.dimension, static_cast<int>(Value("k_points")));
  }

  pb::Parameters complete_;
  Model model_;
};

absl::StatusOr<ProblemPtr> ResolveFreeElectrons(const pb::Parameters& requested,
                                                const System::Pointer& system) {
  FRG_ASSIGN_OR_RETURN(ParameterValues values,
                       GivenValues(WithoutOwnValues(SolverOf(requested), requested)));
  FRG_ASSIGN_OR_RETURN(values, system->Resolve(values));
  FRG_ASSIGN_OR_RETURN(Model model, system->Evaluate(values));
  pb::Parameters complete = requested;
  complete.set_system_id(system->id());
  complete.set_mu(requested.mu());
  complete.mutable_values()->insert({{"temperature", 1}, {"k_points", 16}});
  for (const auto& [name, value] : values) FRG_RETURN_IF_ERROR(SetParameter(complete, name, value));
  const double points = complete.values().at("k_points");
  if (points < 1 || points > 256)
    return Invalid("k_points is ", points, ", but must be from 1 to 256");
  if (!(complete.values().at("temperature") > 0)) return Invalid("temperature is not above 0");
  return std::make_shared<FreeElectrons>(complete, std::move(model));
}

const bool kRegistered =
    Register({Description(kToyVersion, kToyDescription), ResolveFreeElectrons});

}  // namespace
}  // namespace frg
