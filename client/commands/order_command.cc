// order: the state that forms below a flow's transition.
#include <iostream>

#include "client/context.h"
#include "client/ordered_flow.h"

namespace frg {
namespace {

struct OrderOptions {
  std::string id;
  std::optional<double> temperature;
};

void Order(Context& context, OrderOptions& options) {
  const pb::OrderedState state =
      OrderedFlow(context, options.id, options.temperature).ordered_state();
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
