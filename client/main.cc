// frgctl: the command line.
#include "client/context.h"
#include "client/grid_options.h"
#include "client/interrupt.h"
#include "common/program.h"

int main(int argc, char** argv) {
  frg::CatchInterrupts();
  std::optional<frg::Context> context;
  const auto declare = [&](CLI::App& app, bool again) {
    // An unknown option may be a parameter of one of the daemon's solvers.
    const auto solvers = frg::Guarded([&]() -> absl::StatusOr<frg::pb::ListSolversResponse> {
      return again ? context->daemon().Solvers() : frg::pb::ListSolversResponse();
    });
    context.emplace(app);
    frg::AddDaemonCommands(app, *context);
    frg::AddJobCommands(app, *context);
    frg::AddOrderCommand(app, *context);
    frg::AddSystemCommands(app, *context);
    frg::AddListCommands(app, *context);
    frg::AddDataCommands(app, *context);
    frg::AddImportCommand(app, *context);
    frg::AddDmdCommand(app, *context);
    frg::AddModelCommands(app, *context);
    frg::AddPlotCommands(app, *context);
    app.require_subcommand(1);
    if (solvers.ok()) frg::AddOptionsOfSolvers(app, *solvers);
  };
  const int status = frg::RunProgram("frgctl", "Asks frgd for fRG flows.", argc, argv, declare);
  // Everything is written by now, and gRPC would spend milliseconds on shutting down.
  std::cout.flush();
  std::_Exit(status != 0 && frg::Interrupt().stop_requested() ? 130 : status);
}
