#include "server/solver/patch/patch_problem.h"

#include "absl/status/statusor.h"
#include "common/messages.h"
#include "common/numbers.h"
#include "common/parameters.h"
#include "common/status.h"
#include "server/solver/patch/flow.h"
#include "server/solver/patch/kernels/pole_sums.h"
#include "server/solver/patch/solution.h"
#include "server/solver/patch/square_lattice/band.h"
#include "server/solver/patch/wedge_space.h"

namespace frg {
namespace {

// From the parameters that users give to the ones that the solver takes, and back.

absl::StatusOr<double> ChemicalPotential(const pb::Parameters& requested) {
  const Band band{requested.tprime(), 0};
  if (requested.has_mu()) return requested.mu();
  if (requested.has_filling()) {
    if (!(requested.filling() > 0 && requested.filling() < 2)) {
      return Invalid("filling is ", Shortest(requested.filling()),
                     ", but must lie strictly between 0 and 2 electrons per site");
    }
    return Band::AtFilling(band.tprime, requested.filling()).mu;
  }
  const double mu = band.VanHove() + requested.dmu();
  if (!(mu > band.Bottom() && mu < band.Top())) {
    return Invalid("dmu is ", Shortest(requested.dmu()),
                   ", but must keep mu inside the band: strictly between ",
                   band.Bottom() - band.VanHove(), " and ", band.Top() - band.VanHove(),
                   " at tprime = ", band.tprime);
  }
  return mu;
}

// Fills in defaults, finds mu, makes the values canonical and checks them.
absl::StatusOr<FlowParameters> ResolveParameters(const pb::Parameters& requested) {
  if (!requested.has_tprime()) return Invalid("tprime is missing; it has no default");
  FRG_RETURN_IF_ERROR(CheckTprime(requested.tprime()));
  FlowParameters p;
  p.tprime = requested.tprime();
  FRG_ASSIGN_OR_RETURN(p.mu, ChemicalPotential(requested));
  if (requested.has_u()) p.u = requested.u();
  if (requested.has_nk()) p.nk = requested.nk();
  if (requested.has_v1()) p.v1 = requested.v1();
  if (requested.has_j()) p.j = requested.j();
  if (requested.has_vstop()) p.vstop = requested.vstop();
  if (requested.has_scale_min()) p.scale_min = requested.scale_min();
  if (requested.has_accuracy()) p.accuracy = requested.accuracy();
  if (requested.has_regulator()) {
    FRG_ASSIGN_OR_RETURN(p.regulator, RegulatorNamed(requested.regulator()));
  }
  p = p.Canonical();
  FRG_RETURN_IF_ERROR(p.Check());
  return p;
}

pb::Parameters ToMessage(const FlowParameters& parameters) {
  pb::Parameters message;
  message.set_tprime(parameters.tprime);
  message.set_u(parameters.u);
  message.set_mu(parameters.mu);
  message.set_nk(parameters.nk);
  message.set_v1(parameters.v1);
  message.set_j(parameters.j);
  message.set_regulator(RegulatorName(parameters.regulator));
  message.set_vstop(parameters.vstop);
  message.set_scale_min(parameters.scale_min);
  message.set_accuracy(parameters.accuracy);
  return message;
}

class PatchProblem final : public Problem {
 public:
  explicit PatchProblem(const FlowParameters& parameters) : parameters_(parameters) {}

  pb::Parameters Parameters() const override { return ToMessage(parameters_); }

  double Value(const std::string& name) const override {
    const Band band{parameters_.tprime, parameters_.mu};
    if (name == "dmu") return std::round((band.mu - band.VanHove()) * 1e11) / 1e11 + 0.0;
    if (name == "filling") return RoundToDigits(band.Filling(), 11);
    return Problem::Value(name);
  }

  std::string Key() const override { return parameters_.Key(); }
  std::string SharedKey() const override { return parameters_.BandKey(); }
  SolverVersion Version() const override { return {kPatchSolver, kSolverVersion}; }
  double StartScale() const override { return kStartScale; }

  size_t Memory(pb::Keep keep) const override {
    // In wedges of floats: the integrator's arrays, one per pole of the table, and the packed
    // steps.
    const double poles = (std::log(kTopPole / parameters_.scale_min) + 5) /
                             Resolution(parameters_.accuracy).pole_spacing +
                         kPolesPerBlock;
    const double steps = keep == pb::TRAJECTORY ? 30 * std::pow(Fineness(), 0.2) : 0;
    const double wedges = 26 + 1.1 * poles + 1.3 * steps;
    return static_cast<size_t>(wedges) * WedgeSize(parameters_.nk) * sizeof(float) + (8 << 20);
  }

  double Seconds() const override {
    const double size = parameters_.nk / 48.0;
    return 0.025 * std::pow(size, 4) * std::pow(Fineness(), 0.17) + 0.08 * size * size * Fineness();
  }

  // A narrow peak in q stops a flow only if some pair of patches happens to hit it. Each check is
  // another chance, and they cost about 1, 2, 4 and 12 times what the flow itself does.
  ProblemPtr Finer(int rung, Purpose purpose) const override {
    constexpr double kCoarsest = 0.1;
    const bool is_check = purpose == Purpose::kCheck;
    const std::vector<double> factors = is_check
                                            ? std::vector<double>{1, 4 / 3.0, 1.5, 2, 8 / 3.0}
                                            : std::vector<double>{1, 1.5, 2, 3, 4, 6, 8, 12, 16};
    if (rung < 1 || rung >= std::ssize(factors)) return nullptr;
    FlowParameters finer = parameters_;
    finer.nk = PatchesTimes(factors[rung]);
    if (is_check) finer.accuracy = RoundToDigits(std::min(kCoarsest, 10 * finer.accuracy), 12);
    return finer.nk > PatchesTimes(factors[rung - 1]) ? PatchProblemOf(finer) : nullptr;
  }

  std::unique_ptr<const Tables> MakeTables() const override {
    return std::make_unique<BandTables>(parameters_);
  }

  absl::StatusOr<Solution> Solve(const Tables& tables, const SolveOptions& options) const override {
    const auto& band = dynamic_cast<const BandTables&>(tables);
    FRG_ASSIGN_OR_RETURN(FlowResult flow, SolveFlow(parameters_, band, {options}));
    return SolutionOf(std::move(flow), band.patches);
  }

 private:
  double Fineness() const { return 0.01 / parameters_.accuracy; }

  int PatchesTimes(double factor) const {
    const int orbits = static_cast<int>(std::ceil(factor * parameters_.nk / kGroupOrder - 1e-9));
    return std::min(kMaxPatches, orbits * kGroupOrder);
  }

  FlowParameters parameters_;
};

constexpr const char* kPatchDescription = R"pb(
  help: "N patches on the Fermi surface of the square lattice"
  vertex: "vertices"
  energy_unit: "t"
  parameters { name: "tprime" label: "t′" unit: "t" help: "Hopping t', between -0.5 and 0.5" }
  parameters { name: "u" label: "U" unit: "t" help: "On-site repulsion (default 3)" }
  parameters { name: "mu" label: "μ" unit: "t" help: "Chemical potential (default 4 t')" }
  parameters {
    name: "dmu"
    label: "μ − 4t′"
    unit: "t"
    help: "Or its distance from van Hove filling"
  }
  parameters { name: "filling" label: "electrons per site" help: "Or electrons per site" }
  parameters { name: "v1" label: "V₁" unit: "t" help: "Nearest-neighbour repulsion (default 0)" }
  parameters { name: "j" label: "J" unit: "t" help: "Nearest-neighbour exchange (default 0)" }
  parameters {
    name: "nk"
    role: RESOLUTION
    whole: true
    label: "patches"
    help: "Patches: a multiple of 8 from 16 to 256 (default 48)"
  }
  parameters { name: "regulator" role: NUMERICAL help: "temperature (default), sharp or omega" }
  parameters {
    name: "vstop"
    role: NUMERICAL
    unit: "t"
    help: "Largest |V| at which the flow has diverged (default 18)"
  }
  parameters {
    name: "scale_min"
    role: NUMERICAL
    label: "lowest scale"
    unit: "t"
    help: "Scale at which it ends otherwise (default 1e-5)"
  }
  parameters {
    name: "accuracy"
    role: NUMERICAL
    help: "Relative error aimed at in the final scale (default 0.01)"
  }
)pb";

absl::StatusOr<ProblemPtr> ResolvePatches(const pb::Parameters& requested,
                                          const System::Pointer& /*none*/) {
  FRG_ASSIGN_OR_RETURN(const FlowParameters parameters, ResolveParameters(requested));
  return PatchProblemOf(parameters);
}

absl::StatusOr<StateSpacePtr> SpaceOfPatches(const pb::Parameters& complete,
                                             const System::Pointer& /*none*/,
                                             const Provenance& /*any*/) {
  return std::make_shared<WedgeSpace>(Band{complete.tprime(), complete.mu()}, complete.nk());
}

}  // namespace

ProblemPtr PatchProblemOf(const FlowParameters& parameters) {
  return std::make_shared<PatchProblem>(parameters);
}

Solver PatchSolver() {
  return {Description({kPatchSolver, kSolverVersion}, kPatchDescription), ResolvePatches,
          SpaceOfPatches};
}

}  // namespace frg
