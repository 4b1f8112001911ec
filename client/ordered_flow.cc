#include "client/ordered_flow.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "client/table.h"
#include "common/numbers.h"
#include "common/status.h"

namespace frg {

pb::Flow OrderedFlow(Context& context, const std::string& id, std::optional<double> temperature) {
  pb::Job job = context.daemon().Get(id);
  if (!job.has_flow() || !NamesASystem(job.flow().parameters())) {
    Refuse("'", id,
           "' is not a flow of a system. For many points, use sweep with --solver ordered");
  }
  RequireSuccess(job = context.Wait(job));
  pb::Flow flow = job.flow();
  if (flow.has_ordered_state() && !temperature) return flow;
  if (!flow.has_ordered_state() && !HasScale(flow)) {
    Refuse("flow ", flow.id(), " is from the ", flow.solver(),
           " solver, but only a static flow has an ordered state");
  }
  if (flow.leading() == kUnresolved) {
    Refuse("flow ", flow.id(),
           " is unresolved; submit it with --converge, or at a resolution of your choice");
  }
  pb::SubmitRequest request;
  pb::Parameters& parameters = *request.mutable_parameters() = flow.parameters();
  parameters.set_solver("ordered");
  parameters.mutable_values()->insert({"hold_filling", flow.requested().has_filling() ? 1.0 : 0.0});
  if (temperature) (*parameters.mutable_values())["temperature"] = *temperature;
  context.daemon().Solvers();  // a daemon from before solvers had names refuses this
  *job.mutable_flow() = context.daemon().Ask(&Daemon::Stub::Submit, request);
  RequireSuccess(job = context.Wait(job));
  return job.flow();
}

void PrintOrderedState(const pb::OrderedState& state, std::ostream& out) {
  if (!state.has_transition_temperature()) {
    out << "Nothing orders: the flow has no transition.\n";
  } else {
    out << absl::StrFormat("The transition temperature is %.3g. At T = %.3g the state is %s.\n",
                           state.transition_temperature(), state.temperature(), state.state());
  }
  if (state.state() != kNormalState) {
    out << state.description() << "\n\n";
    Table states({"state", "order", "amplitude", "condensation energy", "gap", "Chern number", "Z2",
                  "moment"});
    const auto add = [&](const pb::OrderedState& each) {
      states.Add({each.state(), each.order(), RoundToDigits(each.amplitude(), 3),
                  RoundToDigits(each.condensation_energy(), 3), RoundToDigits(each.gap(), 3),
                  each.has_chern() ? 1.0 * each.chern() : NAN,
                  each.has_z2() ? 1.0 * each.z2() : NAN,
                  each.moment() > 0 ? RoundToDigits(each.moment(), 3) : NAN});
    };
    add(state);
    std::ranges::for_each(state.others(), add);
    states.Print(out);
    Table amplitudes({"T", "amplitude"});
    for (const pb::OrderedState::Point& point : state.amplitudes())
      amplitudes.Add({RoundToDigits(point.temperature(), 3), RoundToDigits(point.amplitude(), 3)});
    out << "\n";
    amplitudes.Print(out);
  }
  for (const std::string& note : state.notes()) out << note << "\n";
}

}  // namespace frg
