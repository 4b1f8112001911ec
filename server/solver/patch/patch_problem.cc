#include "server/solver/patch/patch_problem.h"

#include <array>

#include "common/numbers.h"
#include "common/parameters.h"
#include "common/status.h"
#include "server/solver/patch/flow.h"
#include "server/solver/patch/kernels/pole_sums.h"
#include "server/solver/patch/request.h"
#include "server/solver/patch/solution.h"

namespace frg {
namespace {

struct PatchTables final : Tables {
  explicit PatchTables(const FlowParameters& parameters) : band(parameters) {}
  size_t bytes() const override { return band.bytes(); }

  BandTables band;
};

class PatchProblem final : public Problem {
 public:
  explicit PatchProblem(const FlowParameters& parameters) : parameters_(parameters) {}

  pb::Parameters Parameters() const override { return ToMessage(parameters_); }

  double Value(const std::string& name) const override {
    const Band band{parameters_.tprime, parameters_.mu};
    if (name == "dmu") return std::round((band.mu - band.VanHove()) * 1e11) / 1e11 + 0.0;
    if (name == "filling") return RoundToDigits(band.Filling(), 11);
    return GetParameter(Parameters(), name).value_or(NAN);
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

  ProblemPtr Finer(int rung) const override {
    constexpr std::array<double, 9> kFactors = {1, 1.5, 2, 3, 4, 6, 8, 12, 16};
    if (rung >= std::ssize(kFactors)) return nullptr;
    return Refined(kFactors.at(rung - 1), kFactors.at(rung), parameters_.accuracy);
  }

  // A narrow peak in q stops a flow only if some pair of patches happens to hit it. Each further
  // set of patches is another chance, and these cost about 1, 2, 4 and 12 times what the flow
  // itself does.
  ProblemPtr Check(int number) const override {
    constexpr std::array<double, 5> kFactors = {1, 4 / 3.0, 1.5, 2, 8 / 3.0};
    constexpr double kCoarsest = 0.1;
    if (number == kLightCheck) return nullptr;
    return Refined(kFactors.at(number - 1), kFactors.at(number),
                   RoundToDigits(std::min(kCoarsest, 10 * parameters_.accuracy), 12));
  }

  std::unique_ptr<const Tables> MakeTables() const override {
    return std::make_unique<PatchTables>(parameters_);
  }

  absl::StatusOr<Solution> Solve(const Tables& tables, const SolveOptions& options) const override {
    const BandTables& band = dynamic_cast<const PatchTables&>(tables).band;
    FRG_ASSIGN_OR_RETURN(FlowResult flow, SolveFlow(parameters_, band, {options}));
    return SolutionOf(std::move(flow), band.patches);
  }

 private:
  double Fineness() const { return 0.01 / parameters_.accuracy; }

  int PatchesTimes(double factor) const {
    const int orbits = static_cast<int>(std::ceil(factor * parameters_.nk / kGroupOrder - 1e-9));
    return std::min(kMaxPatches, orbits * kGroupOrder);
  }

  // With `factor` times the patches, unless that is no more than with the `previous` factor.
  ProblemPtr Refined(double previous, double factor, double accuracy) const {
    FlowParameters finer = parameters_;
    finer.nk = PatchesTimes(factor);
    finer.accuracy = accuracy;
    return finer.nk > PatchesTimes(previous) ? PatchProblemOf(finer) : nullptr;
  }

  FlowParameters parameters_;
};

}  // namespace

ProblemPtr PatchProblemOf(const FlowParameters& parameters) {
  return std::make_shared<PatchProblem>(parameters);
}

absl::StatusOr<ProblemPtr> ResolvePatchProblem(const pb::Parameters& requested) {
  FRG_ASSIGN_OR_RETURN(const FlowParameters parameters, ResolveParameters(requested));
  return PatchProblemOf(parameters);
}

}  // namespace frg
