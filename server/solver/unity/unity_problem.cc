#include "server/solver/unity/unity_problem.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/numbers.h"
#include "common/parameters.h"
#include "common/status.h"
#include "server/solver/unity/cost.h"
#include "server/solver/unity/flow.h"
#include "server/solver/unity/request.h"
#include "server/solver/unity/truncation.h"
#include "server/solver/unity/unity_space.h"

namespace frg {
namespace {

class UnityProblem final : public Problem {
 public:
  // `parameters` must have passed Check().
  static absl::StatusOr<ProblemPtr> Create(const unity::Parameters& parameters,
                                           const std::string& system_name) {
    constexpr size_t kMostFrameFloats = 200'000'000;
    auto problem = std::make_shared<UnityProblem>(parameters, system_name);
    if (problem->cost_.frame_floats > kMostFrameFloats) {
      return Invalid("range is ", Shortest(parameters.range),
                     ", but must be shorter or the mesh coarser: the state would have ",
                     problem->cost_.frame_floats, " numbers, and may have ", kMostFrameFloats);
    }
    return problem;
  }

  UnityProblem(const unity::Parameters& parameters, std::string system_name)
      : parameters_(parameters),
        system_name_(std::move(system_name)),
        cost_(unity::EstimateCost(parameters)) {}

  pb::Parameters Parameters() const override {
    pb::Parameters message = unity::ToMessage(parameters_);
    if (!system_name_.empty()) message.set_system(system_name_);
    return message;
  }

  double Value(const std::string& name) const override {
    if (name != "filling") return Problem::Value(name);
    const auto states = OrThrow(parameters_.system->States(parameters_.values));
    // The count of states has no more digits than these.
    return std::round(states->Filling(parameters_.mu) * 1e5) / 1e5;
  }

  std::string Key() const override { return parameters_.Key(); }
  std::string SharedKey() const override { return parameters_.BandKey(); }
  SolverVersion Version() const override { return {kUnitySolver, unity::kSolverVersion}; }
  double StartScale() const override { return parameters_.start_scale(); }
  double Bandwidth() const override { return parameters_.energy_unit(); }

  int Bonds() const override { return static_cast<int>(BondsOf(parameters_).size()); }

  size_t Memory(pb::Keep keep) const override {
    // Besides the stored frames: the last one, and the codec's buffers.
    const size_t frames = 5 + (keep == pb::TRAJECTORY ? cost_.frames : 0);
    return cost_.table_bytes + cost_.working_bytes + frames * cost_.frame_floats * sizeof(float);
  }

  pb::Keep DefaultKeep() const override {
    // Over all frames. 25 is usual, but a frame with a few large entries packs worse.
    constexpr size_t kBytesPerFloat = 80;
    return kBytesPerFloat * cost_.frame_floats > 100'000'000 ? pb::LAST : pb::TRAJECTORY;
  }

  double Seconds() const override { return cost_.table_seconds + cost_.flow_seconds; }

  ProblemPtr Finer(int rung, Purpose purpose) const override {
    return purpose == Purpose::kCheck ? FinerCheck(rung) : FinerAnswer(rung);
  }

  std::unique_ptr<const Tables> MakeTables() const override {
    return std::make_unique<unity::Tables>();
  }

  absl::StatusOr<Solution> Solve(const Tables& tables, const SolveOptions& options) const override {
    const unity::FlowOptions flow_options{options.stop, options.on_step, options.on_frame,
                                          options.softens_competitors};
    FRG_ASSIGN_OR_RETURN(
        unity::FlowResult flow,
        SolveFlow(parameters_, dynamic_cast<const unity::Tables&>(tables), flow_options));
    Solution solution{.summary = SummaryOf(flow, *parameters_.system),
                      .details = DetailsOf(flow, *parameters_.system),
                      .knots = std::move(flow.knots),
                      .last = std::move(flow.state)};
    solution.summary.set_filling(Value("filling"));
    std::vector<std::string> notes;
    if (!flow.soft.empty()) {
      (*solution.summary.mutable_observables())["transition_temperature"].set_value(
          flow.soft[0].transition_temperature);
    } else if (flow.diverged) {
      notes.emplace_back(
          "This order has no transition temperature above scale_min, so the flow may only have "
          "passed a peak. A higher vstop shows what follows.");
    }
    if (const double beyond = InteractionBeyondBonds(parameters_); beyond > 0) {
      notes.push_back(absl::StrFormat(
          "Interactions of up to %.2g reach beyond the bonds, and act there on the charge alone. A "
          "longer range brings them into the spin and pairing channels.",
          beyond));
    }
    solution.soft = std::move(flow.soft);
    if (!notes.empty()) solution.summary.set_note(absl::StrJoin(notes, " "));
    return solution;
  }

 private:
  // With that many times the points along each direction, and that many times the bonds.
  ProblemPtr FinerAnswer(int rung) const {
    constexpr std::array<double, 7> kFactors = {1, 1.5, 2, 3, 4, 6, 8};
    if (rung >= std::ssize(kFactors)) return nullptr;
    unity::Parameters finer = parameters_;
    for (int i = 1; i <= rung; ++i) {
      const double factor = kFactors.at(i) / kFactors.at(i - 1);
      const double wanted = factor * static_cast<double>(BondsOf(finer).size());
      const std::vector<unity::Parameters> longer = LongerRanges(WithMesh(factor, finer), factor);
      const auto enough = std::ranges::find_if(longer, [&](const unity::Parameters& each) {
        return static_cast<double>(BondsOf(each).size()) >= wanted;
      });
      if (longer.empty()) return nullptr;
      finer = enough == longer.end() ? longer.back() : *enough;
    }
    return Sibling(finer);
  }

  // With one more shell of bonds, with a range that is longer by a third, and by two thirds; or by
  // as much as the limits allow.
  ProblemPtr FinerCheck(int number) const {
    constexpr double kCoarsest = 0.1;
    constexpr std::array<double, 3> kFactors = {1, 4.0 / 3, 5.0 / 3};
    if (number >= std::ssize(kFactors)) return nullptr;
    // In a plane the mesh matters only through the peaks between its points, which are followed.
    unity::Parameters coarse =
        parameters_.system->dimension() == 2 ? parameters_ : WithMesh(1.25, parameters_);
    coarse.accuracy = RoundToDigits(std::min(kCoarsest, 10 * parameters_.accuracy), 12);
    const std::vector<unity::Parameters> longer = LongerRanges(coarse, kFactors.at(number));
    const size_t earlier = number <= 1 ? 0 : LongerRanges(coarse, kFactors.at(number - 1)).size();
    for (size_t count = longer.size(); count > earlier; --count) {
      if (ProblemPtr check = Sibling(longer[count - 1])) return check;
    }
    return nullptr;
  }

  static unity::Parameters WithMesh(double factor, unity::Parameters parameters) {
    for (int i = 0; i < parameters.system->dimension(); ++i) {
      int& points = parameters.mesh.points[i];
      points = 6 * static_cast<int>(std::ceil(factor * points / 6 - 1e-9));
    }
    return parameters;
  }

  // Finer problems follow peaks between their mesh's points, on a mesh of about 150 in a plane, or
  // on the usual grid of their loops.
  ProblemPtr Sibling(unity::Parameters finer) const {
    const int wanted =
        std::array{1000, cost_.uses_grid ? 96 : 150, 48}[finer.system->dimension() - 1];
    finer.zoom = std::max(
        finer.zoom, std::clamp(wanted / std::ranges::max(finer.mesh.points), 2, unity::kMaxZoom));
    return finer.Check().ok() ? Create(finer, system_name_).value_or(nullptr) : nullptr;
  }

  unity::Parameters parameters_;
  std::string system_name_;
  unity::Cost cost_;
};

constexpr const char* kUnityDescription = R"pb(
  help: "Truncated unity: any lattice, with several orbitals and spin-orbit coupling"
  takes_system: true
  vertex: "couplings"
  derived: "contenders"
  parameters { name: "mu" label: "μ" help: "Chemical potential (default 0)" }
  parameters { name: "filling" label: "electrons per cell" help: "Or electrons per cell" }
  parameters {
    name: "mesh"
    role: RESOLUTION
    whole: true
    help: "Points of q: one number, or one for each direction as in 24x12"
  }
  parameters {
    name: "range"
    role: RESOLUTION
    help: "The longest bond, in units of the shortest lattice vector"
  }
  parameters {
    name: "hop_range"
    role: RESOLUTION
    occasional: true
    replaces: "range"
    help: "Or the longest in the lattice as its hoppings see it"
  }
  parameters {
    name: "zoom"
    role: NUMERICAL
    whole: true
    occasional: true
    help: "Peaks are followed on a mesh this many times as fine (default 1)"
  }
  parameters { name: "regulator" role: NUMERICAL help: "temperature (default), sharp or omega" }
  parameters {
    name: "vstop"
    role: NUMERICAL
    help: "Largest eigenvalue at which the flow has diverged (default: 4 widths of the bands at the Fermi level)"
  }
  parameters {
    name: "scale_min"
    role: NUMERICAL
    label: "lowest scale"
    help: "Scale at which it ends otherwise (default: by that width)"
  }
  parameters {
    name: "accuracy"
    role: NUMERICAL
    help: "Relative error aimed at in the final scale (default 0.01)"
  }
  observables {
    name: "transition_temperature"
    label: "transition temperature"
    help: "Of the leading order, in mean-field theory"
    tolerance: 0.3333  # a factor 1.5, as for the scale
  }
)pb";

const pb::Solver& UnityDescription() {
  static const auto* const description =
      new pb::Solver(Description({kUnitySolver, unity::kSolverVersion}, kUnityDescription));
  return *description;
}

}  // namespace

absl::StatusOr<ProblemPtr> ResolveUnityProblem(const pb::Parameters& requested,
                                               const System::Pointer& system) {
  FRG_ASSIGN_OR_RETURN(unity::Parameters parameters, unity::CompleteParameters(requested, system));
  const auto create = [&]() -> absl::StatusOr<ProblemPtr> {
    FRG_RETURN_IF_ERROR(parameters.Check());
    return UnityProblem::Create(parameters, requested.system());
  };
  return Guarded([&] {
    // A default resolution gives way until it fits the limits, and a workstation's memory.
    constexpr size_t kMostDefaultBytes = size_t{8} << 30;
    const auto is_too_large = [&](const absl::StatusOr<ProblemPtr>& problem) {
      if (problem.ok()) return (*problem)->Memory(pb::SUMMARY) > kMostDefaultBytes;
      return !parameters.CheckResolution().ok() || parameters.Check().ok();
    };
    absl::StatusOr<ProblemPtr> problem = create();
    double hop_range = INFINITY;
    while (hop_range > 0 && !GivesResolution(UnityDescription(), requested) &&
           is_too_large(problem)) {
      hop_range = SetDefaultRange(Mesh::Even(3, unity::kMaxMeshPoints), parameters, hop_range);
      SetDefaultMesh(parameters);
      problem = create();
    }
    return problem;
  });
}

Solver UnitySolver() { return {UnityDescription(), ResolveUnityProblem, UnitySpaceOf}; }

}  // namespace frg
