// submit, sweep, show, watch, cancel and rm.
#include <google/protobuf/struct.pb.h>

#include <algorithm>
#include <iostream>

#include "absl/strings/ascii.h"
#include "client/context.h"
#include "client/grid_options.h"
#include "client/model_report.h"
#include "client/report.h"
#include "client/values.h"
#include "common/status.h"

namespace frg {
namespace {

struct JobOptions {
  std::string id;
  GridOptions grid;
  std::string keep;
  std::vector<std::string> refine;
  bool detach = false;
  bool converge = false;
  bool csv = false;

  pb::Keep Keep() const {
    pb::Keep level = pb::KEEP_UNSPECIFIED;
    pb::Keep_Parse(absl::AsciiStrToUpper(keep), &level);
    return level;
  }
};

// Prints the findings of a flow that has converged, each as a flow that can be shown and exported.
void PrintConvergence(Context& context, const pb::Flow& flow, bool csv) {
  pb::Convergence result;
  CopyResult(flow, result);
  if (flow.has_spread()) result.set_spread(flow.spread());
  if (flow.has_critical_scale()) result.set_critical_scale(flow.critical_scale());
  result.set_orders_agree(std::ranges::all_of(flow.findings(), [&](const pb::Finding& finding) {
    return finding.leading() == flow.findings(0).leading();
  }));
  for (const pb::Finding& finding : flow.findings()) {
    pb::Flow& row = *result.add_flows();
    if (finding.resolution() == flow.findings().rbegin()->resolution()) row = flow;
    row.clear_findings();
    row.set_state(pb::SUCCEEDED);
    *row.mutable_parameters() = finding.parameters();
    CopyResult(finding, row);
    if (row.diverged()) row.set_critical_scale(row.final_scale());
  }
  context.Output(result, [&] {
    PrintFlows({result.flows().begin(), result.flows().end()}, csv, std::cout);
    if (csv) return;
    PrintOutcome(flow, std::cout);
    std::cout << CheckSentence(flow) << "\n";
  });
}

void PrintJob(Context& context, pb::Job job, const JobOptions& options, bool with_modes) {
  if (job.has_model()) {
    return context.Output(job.model(), [&] { PrintModel(job.model(), std::cout); });
  }
  if (job.has_flow()) {
    context.Output(job.flow(), [&] {
      if (!options.csv) return PrintFlow(job.flow(), with_modes, std::cout);
      PrintFlows({job.flow()}, /*csv=*/true, std::cout);
      Warn(job);
    });
    return;
  }
  pb::Sweep& sweep = *job.mutable_sweep();
  std::vector<pb::Flow> flows;
  if (context.json() || !options.detach) flows = context.daemon().FlowsOf(sweep.name());
  if (context.json()) sweep.mutable_flows()->Add(flows.begin(), flows.end());
  context.Output(sweep, [&] {
    if (!options.detach) PrintFlows(flows, options.csv, std::cout);
    if (options.csv && !options.detach) return Warn(job);
    PrintSweep(sweep, flows, std::cout);
  });
}

void Follow(Context& context, pb::Job job, const JobOptions& options) {
  if (!options.detach) job = context.Wait(job);
  PrintJob(context, job, options, /*with_modes=*/false);
  if (!options.detach) RequireSuccess(job);
}

void Submit(Context& context, JobOptions& options) {
  options.grid.DefineSystem(context.daemon());
  pb::SubmitRequest request;
  *request.mutable_parameters() = options.grid.Point();
  request.set_keep(options.Keep());
  request.set_converge(options.converge);
  pb::Job job;
  *job.mutable_flow() = context.daemon().Ask(&Daemon::Stub::Submit, request);
  if (options.converge && !options.detach) {
    RequireSuccess(job = context.Wait(job));
    return PrintConvergence(context, job.flow(), options.csv);
  }
  Follow(context, job, options);
}

void Sweep(Context& context, JobOptions& options) {
  options.grid.DefineSystem(context.daemon());
  pb::CreateSweepRequest request;
  request.set_name(options.id);
  *request.mutable_grid() = options.grid.Grid();
  request.set_keep(options.Keep());
  request.set_converge(options.converge);
  *request.mutable_refine() = OrThrow(ParseAssignments("refine", options.refine));
  pb::Job job;
  options.grid.NamingLines(
      [&] { *job.mutable_sweep() = context.daemon().Ask(&Daemon::Stub::CreateSweep, request); });
  Follow(context, job, options);
}

void Show(Context& context, JobOptions& options) {
  PrintJob(context, context.daemon().Get(options.id), options, /*with_modes=*/true);
}

void Watch(Context& context, JobOptions& options) {
  Follow(context, context.daemon().Get(options.id), options);
}

void Cancel(Context& context, JobOptions& options) {
  options.detach = true;
  PrintJob(context, context.daemon().Ask(&Daemon::Stub::Cancel, JobNamed(options.id)), options,
           /*with_modes=*/false);
}

void Remove(Context& context, JobOptions& options) {
  context.daemon().Ask(&Daemon::Stub::Delete, JobNamed(options.id));
  google::protobuf::Struct result;
  (*result.mutable_fields())["removed"].set_string_value(options.id);
  context.Output(result, [&] { std::cout << "Removed " << options.id << ".\n"; });
}

void AddSubmission(CLI::App& command, JobOptions& options, bool many) {
  options.grid.Declare(command, many);
  options.grid.DeclareSystem(command);
  command
      .add_option("--keep", options.keep,
                  "What to store (default: the trajectory, unless that is huge); the rest is "
                  "recomputed when read")
      ->check(CLI::IsMember({"trajectory", "last", "summary"}));
  command.add_flag("--detach", options.detach, "Return at once, without waiting");
  AddCsv(command, options.csv);
}

}  // namespace

void AddJobCommands(CLI::App& app, Context& context) {
  const auto [submit, flow] = context.Command(
      app, "submit", "Run one flow, or get it from the cache", "submit --tprime -0.3", Submit);
  AddSubmission(*submit, *flow, /*many=*/false);
  submit->add_flag("--converge", flow->converge,
                   "Raise the resolution until three flows agree, for an error bar");

  const auto [sweep, grid] = context.Command(app, "sweep", "Run a set of flows",
                                             "sweep --name vh --tprime -0.49:0:50 --u 2,3", Sweep);
  sweep
      ->add_option("--name", grid->id,
                   "Its name, which serves as its ID (default: one that follows from the options)")
      ->check(Utf8());
  AddSubmission(*sweep, *grid, /*many=*/true);
  sweep->add_flag("--converge", grid->converge, "Raise the resolution at the unresolved points");
  sweep
      ->add_option("--refine", grid->refine,
                   "Add points until borders between orders are this narrow")
      ->type_name("PARAMETER=WIDTH")
      ->check(Utf8());

  const auto by_id = [&](const char* name, const char* description, auto run, bool prints_table) {
    const auto [command, options] =
        context.Command(app, name, description, name + std::string(" vh"), run);
    command->add_option("ID", options->id, "A flow's number, a sweep's name, or MODEL[@VERSION]")
        ->required()
        ->check(Utf8());
    if (prints_table) AddCsv(*command, options->csv);
  };
  by_id("show", "Show a job as it is now", Show, true);
  by_id("watch", "Wait for a job and show it", Watch, true);
  by_id("cancel", "Cancel a job; its finished flows stay", Cancel, false);
  by_id("rm", "Remove a job and its results", Remove, false);
}

}  // namespace frg
