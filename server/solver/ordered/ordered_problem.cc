#include "server/solver/ordered/ordered_problem.h"

#include "common/numbers.h"
#include "common/stop.h"
#include "server/ordered/ordered_state.h"
#include "server/solver/unity/unity_problem.h"
#include "server/system/parameter_values.h"

namespace frg {
namespace {

constexpr const char* kOrderedName = "ordered";
// Raise this whenever the same parameters give other numbers, also through the flow.
constexpr int kOrderedVersion = 1;

// What it has beyond the description of the flow's solver. Tolerances are those of a flow's scale.
constexpr const char* kOrderedDescription = R"pb(
  help: "The mean-field state below the transition of a truncated-unity flow"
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
    name: "chern"
    label: "|Chern number|"
    help: "Its size, where there is a gap"
    negligible: 0.5
  }
)pb";

void SetObservables(pb::Flow& summary) {
  const pb::OrderedState& state = summary.ordered_state();
  auto& observables = *summary.mutable_observables();
  observables["amplitude"].set_value(state.amplitude());
  observables["condensation_energy"].set_value(state.condensation_energy());
  observables["gap"].set_value(state.gap());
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
    summary.set_leading(flow.soft.multiplets.empty() ? kNoOrder : flow.summary.leading());
    summary.set_filling(flow.summary.filling());
    pb::OrderedState& state = *summary.mutable_ordered_state();
    state.set_state(kNormalState);
    if (!flow.soft.multiplets.empty()) {
      FRG_ASSIGN_OR_RETURN(
          state, Stoppable(Until(options.stop), [&] { return StateOf(std::move(flow.soft)); }));
    }
    if (flow.summary.has_note()) state.add_notes(flow.summary.note());
    SetObservables(summary);
    return solution;
  }

 private:
  absl::StatusOr<pb::OrderedState> StateOf(orders::SoftModes soft) const {
    const pb::Parameters flow = flow_->Parameters();
    FRG_ASSIGN_OR_RETURN(const ParameterValues values,
                         GivenValues(WithoutOwnValues(UnitySolver().description, flow)));
    FRG_ASSIGN_OR_RETURN(const auto model, own_.system->SharedModel(values));
    const double temperature =
        own_.temperature.value_or(soft.multiplets[0].transition_temperature / 10);
    return ordered::FindOrderedState(*model, std::move(soft),
                                     {flow.mu(), temperature, own_.holds_filling, flow.accuracy()});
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
  FRG_ASSIGN_OR_RETURN(ProblemPtr flow, UnitySolver().resolve(of_flow, system));
  return std::make_shared<OrderedProblem>(std::move(flow),
                                          OrderedProblem::Own{system, temperature, hold == 1});
}

}  // namespace

Solver OrderedSolver() {
  pb::Solver description = UnitySolver().description;
  description.clear_vertex();
  description.MergeFrom(Description({kOrderedName, kOrderedVersion}, kOrderedDescription));
  return {description, ResolveOrderedProblem};
}

}  // namespace frg
