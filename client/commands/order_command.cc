// order: the state that forms below a flow's transition.
#include <iostream>

#include "client/context.h"
#include "client/report.h"
#include "common/status.h"

namespace frg {
namespace {

struct OrderOptions {
  std::string id;
  std::optional<double> temperature;
};

void Order(Context& context, OrderOptions& options) {
  pb::Job job = context.daemon().Get(options.id);
  if (!job.has_flow() || !NamesASystem(job.flow().parameters())) {
    Refuse("'", options.id,
           "' is not a flow of a system. For many points, use sweep with --solver ordered");
  }
  RequireSuccess(job = context.Wait(job));
  const pb::Flow flow = job.flow();
  if (flow.leading() == kUnresolved) {
    Refuse("flow ", flow.id(),
           " is unresolved; submit it with --converge, or at a resolution of your choice");
  }
  pb::SubmitRequest request;
  pb::Parameters& parameters = *request.mutable_parameters() = flow.parameters();
  parameters.set_solver("ordered");
  parameters.mutable_values()->insert({"hold_filling", flow.requested().has_filling() ? 1.0 : 0.0});
  if (options.temperature) (*parameters.mutable_values())["temperature"] = *options.temperature;
  context.daemon().Solvers();  // a daemon from before solvers had names refuses this
  *job.mutable_flow() = context.daemon().Ask(&Daemon::Stub::Submit, request);
  RequireSuccess(job = context.Wait(job));
  const pb::OrderedState& state = job.flow().ordered_state();
  context.Output(state, [&] { PrintOrderedState(state, std::cout); });
}

}  // namespace

void AddOrderCommand(CLI::App& app, Context& context) {
  const auto [command, options] = context.Command(
      app, "order", "Find the state that forms below a flow's transition", "order 20", Order);
  command->add_option("ID", options->id, "The number of a system's flow")
      ->required()
      ->check(Utf8());
  command->add_option("--temperature", options->temperature,
                      "Default: a tenth of the transition temperature");
}

}  // namespace frg
