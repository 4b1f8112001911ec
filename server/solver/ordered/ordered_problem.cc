#include "server/solver/ordered/ordered_problem.h"

#include "common/numbers.h"
#include "common/stop.h"
#include "server/ordered/ordered_state.h"
#include "server/ordered/pictures.h"
#include "server/solver/unity/unity_problem.h"
#include "server/system/parameter_values.h"

namespace frg {
namespace {

constexpr const char* kOrderedName = "ordered";
// Raise this whenever the same parameters give other numbers, also through the flow.
constexpr int kOrderedVersion = 2;

// What it has beyond the description of the flow's solver. Tolerances are those of a flow's scale.
constexpr const char* kOrderedDescription = R"pb(
  help: "The mean-field state below the transition of a truncated-unity flow"
  derived: [ "pattern", "gap", "bands", "density_of_states", "edge", "diagonal_edge" ]
  parameters {
    name: "temperature"
    label: "T"
    help: "Default: a tenth of the transition temperature"
  }
  parameters {
    name: "hold_filling"
    whole: true
    help: "1 holds the filling and 0 holds mu (default: the one that is given)"
  }
  observables { name: "amplitude" help: "The length of the vector of fields" tolerance: 0.3333 }
  observables {
    name: "condensation_energy"
    label: "condensation energy"
    help: "Per cell"
    tolerance: 0.5556
  }
  observables {
    name: "gap"
    help: "From the highest filled level to the lowest empty one"
    tolerance: 0.3333
  }
  observables {
    name: "moment"
    help: "The largest spin moment of an atom"
    unit: "μB"
    tolerance: 0.3333
    negligible: 0.001
  }
  observables { name: "z2" label: "Z2" help: "With a gap and time reversal" negligible: 0.5 }
  observables {
    name: "chern"
    label: "|Chern number|"
    help: "Its size, where there is a gap"
    negligible: 0.5
  }
)pb";

const pb::Solver& OrderedDescription() {
  static const auto* const description = [] {
    auto* const both = new pb::Solver(UnitySolver().description);
    both->clear_vertex();
    both->clear_derived();
    both->MergeFrom(Description({kOrderedName, kOrderedVersion}, kOrderedDescription));
    return both;
  }();
  return *description;
}

std::shared_ptr<const Model> ModelAt(const pb::Parameters& parameters, const System& system) {
  return OrThrow(
      system.SharedModel(OrThrow(GivenValues(WithoutOwnValues(OrderedDescription(), parameters)))));
}

void SetObservables(pb::Flow& summary) {
  const pb::OrderedState& state = summary.ordered_state();
  auto& observables = *summary.mutable_observables();
  observables["amplitude"].set_value(state.amplitude());
  observables["condensation_energy"].set_value(state.condensation_energy());
  observables["gap"].set_value(state.gap());
  observables["moment"].set_value(state.moment());
  if (state.has_z2()) observables["z2"].set_value(state.z2());
  if (state.has_chern()) observables["chern"].set_value(std::abs(state.chern()));
}

class OrderedProblem final : public Problem {
 public:
  struct Own {
    System::Pointer system;
    std::optional<double> temperature;
    bool holds_filling;
  };
  OrderedProblem(ProblemPtr flow, Own own) : flow_(std::move(flow)), own_(std::move(own)) {}

  pb::Parameters Parameters() const override {
    pb::Parameters message = flow_->Parameters();
    message.set_solver(kOrderedName);
    (*message.mutable_values())["hold_filling"] = own_.holds_filling ? 1 : 0;
    if (own_.temperature) (*message.mutable_values())["temperature"] = *own_.temperature;
    return message;
  }

  double Value(const std::string& name) const override {
    return GetParameter(Parameters(), name).value_or(flow_->Value(name));
  }

  std::string Key() const override {
    return absl::StrCat(kOrderedName, " ", kOrderedVersion, " at ",
                        Shortest(own_.temperature.value_or(0)),
                        own_.holds_filling ? " filling " : " mu ", flow_->Key());
  }
  std::string SharedKey() const override { return flow_->SharedKey(); }
  SolverVersion Version() const override { return {kOrderedName, kOrderedVersion}; }
  double Seconds() const override { return flow_->Seconds() + 5; }
  size_t Memory(pb::Keep keep) const override {
    return flow_->Memory(keep) + ordered::kSearchBytes;
  }
  std::unique_ptr<const Tables> MakeTables() const override { return flow_->MakeTables(); }

  ProblemPtr Finer(int rung, Purpose purpose) const override {
    ProblemPtr finer = flow_->Finer(rung, purpose);
    return finer ? std::make_shared<OrderedProblem>(std::move(finer), own_) : nullptr;
  }

  absl::StatusOr<Solution> Solve(const Tables& tables, const SolveOptions& options) const override {
    FRG_ASSIGN_OR_RETURN(Solution flow, flow_->Solve(tables, {.stop = options.stop,
                                                              .on_step = options.on_step,
                                                              .softens_competitors = true}));
    FRG_RETURN_IF_ERROR(CheckWeakCoupling(flow.summary, flow_->Bandwidth()));
    Solution solution;
    pb::Flow& summary = solution.summary;
    *summary.mutable_observables() = flow.summary.observables();
    summary.set_leading(flow.soft.empty() ? kNoOrder : flow.summary.leading());
    summary.set_filling(flow.summary.filling());
    pb::OrderedState& state = *summary.mutable_ordered_state();
    state.set_state(kNormalState);
    if (!flow.soft.empty()) {
      FRG_ASSIGN_OR_RETURN(const ordered::OrderedResult found,
                           Stoppable(Until(options.stop), [&] { return StateOf(flow.soft); }));
      state = found.state;
      for (const auto& [name, array] : found.arrays)
        (*solution.details.mutable_arrays())[name] = array.ToMessage();
    }
    if (flow.summary.has_note()) state.add_notes(flow.summary.note());
    SetObservables(summary);
    return solution;
  }

 private:
  absl::StatusOr<ordered::OrderedResult> StateOf(const orders::SoftModes& soft) const {
    const pb::Parameters flow = flow_->Parameters();
    const double temperature = own_.temperature.value_or(soft[0].transition_temperature / 10);
    return ordered::FindOrderedState(
        *ModelAt(Parameters(), *own_.system), soft,
        {flow.mu(), temperature,
         own_.holds_filling ? std::optional(flow_->Value("filling")) : std::nullopt,
         flow.accuracy()});
  }

  ProblemPtr flow_;
  Own own_;
};

absl::StatusOr<ProblemPtr> ResolveOrderedProblem(const pb::Parameters& requested,
                                                 const System::Pointer& system) {
  const std::optional<double> temperature = GetParameter(requested, "temperature");
  if (temperature && !(*temperature > 0 && std::isfinite(*temperature))) {
    return Invalid("temperature is ", Shortest(*temperature), ", but must be above 0");
  }
  const double hold =
      GetParameter(requested, "hold_filling").value_or(requested.has_filling() ? 1 : 0);
  if (hold != 0 && hold != 1) return Invalid("hold_filling is ", hold, ", but must be 0 or 1");
  pb::Parameters of_flow = requested;
  of_flow.clear_solver();
  ClearParameter(of_flow, "temperature");
  ClearParameter(of_flow, "hold_filling");
  FRG_ASSIGN_OR_RETURN(ProblemPtr flow, ResolveUnityProblem(of_flow, system));
  return std::make_shared<OrderedProblem>(std::move(flow),
                                          OrderedProblem::Own{system, temperature, hold == 1});
}

Named<SmallArray> DerivePicture(const std::string& group, const pb::Flow& flow,
                                const System::Pointer& system) {
  const std::shared_ptr<const Model> model = ModelAt(flow.parameters(), *system);
  return ordered::PictureOf(group, *model, ordered::Condensate::Of(flow, *model), flow);
}

}  // namespace

Solver OrderedSolver() {
  return {.description = OrderedDescription(),
          .resolve = ResolveOrderedProblem,
          .derive = DerivePicture};
}

}  // namespace frg
