#include "client/plot/study.h"

#include <google/protobuf/util/message_differencer.h>

#include <array>

#include "absl/strings/str_split.h"
#include "client/plot/phase_figures.h"
#include "client/plot/published_csv.h"
#include "client/values.h"
#include "common/status.h"

namespace frg::plot {
namespace {

// The paper's choices of t' and rank for its DMD.
constexpr std::array<double, 3> kExamples = {0, -0.315, -0.475};
constexpr double kUnseen = -0.17;
constexpr int kTransferRank = 8;

std::vector<Phase> Published() {
  const std::vector<std::string> lines =
      absl::StrSplit(kPublishedCsv, '\n', absl::SkipWhitespace());
  std::vector<Phase> points;
  for (size_t i = 1; i < lines.size(); ++i) {
    const std::vector<std::string> cells = absl::StrSplit(lines[i], ',');
    points.push_back({.x = ParseNumber(cells.at(0)).value(),
                      .scale = ParseNumber(cells.at(1)).value(),
                      .order = Plain(cells.at(2))});
  }
  return points;
}

// Its flows in the order of `tprime`.
std::vector<pb::Flow> RunSweep(Context& context, const std::string& name, int nk, pb::Axis tprime) {
  pb::CreateSweepRequest request;
  request.set_name(name);
  request.mutable_grid()->mutable_base()->set_nk(nk);
  tprime.set_parameter("tprime");
  *request.mutable_grid()->add_axes() = tprime;
  pb::Job job;
  *job.mutable_sweep() = context.daemon().Ask(&Daemon::Stub::CreateSweep, request);
  RequireSuccess(context.Wait(job));
  return context.daemon().FlowsOf(name);
}

pb::Model TrainOnce(Context& context, const pb::TrainRequest& request) {
  const absl::StatusOr<pb::Job> earlier =
      Guarded([&]() -> absl::StatusOr<pb::Job> { return context.daemon().Get(request.name()); });
  pb::Model model = earlier.ok() ? earlier->model() : pb::Model();
  if (model.state() == pb::FAILED || model.state() == pb::CANCELLED || model.has_note() ||
      !google::protobuf::util::MessageDifferencer::Equals(model.request(), request)) {
    model = context.daemon().Ask(&Daemon::Stub::Train, request);
  }
  return AwaitModel(context, IdOf(model));
}

void RunFlows(Context& context, const StudyOptions& options, Study& study) {
  pb::Axis range;
  range.mutable_range()->set_first(-0.49);
  range.mutable_range()->set_last(0);
  range.mutable_range()->set_count(options.points);
  RunSweep(context, options.name, options.nk, range);
  study.phases = SweepPhases(context, options.name);
  study.eigenvalues = ChannelEigenvalues(context, study.phases);

  study.published = Published();
  pb::Axis list;
  list.mutable_values()->Add(kExamples.begin(), kExamples.end());
  list.add_values(kUnseen);
  for (const Phase& point : study.published) list.add_values(point.x);
  const std::vector<pb::Flow> flows = RunSweep(context, options.name + "-extra", options.nk, list);
  if (std::ssize(flows) != list.values_size()) {
    throw StatusError(Invalid("flows were removed from sweep ", options.name,
                              "-extra; remove the rest of it too"));
  }
  for (size_t i = 0; i < kExamples.size(); ++i) {
    study.examples.push_back(AwaitFlow(context, std::to_string(flows[i].id())));
  }
  study.unseen = flows[kExamples.size()];
  study.at_published.assign(flows.begin() + kExamples.size() + 1, flows.end());
}

}  // namespace

Study RunStudy(Context& context, StudyOptions options) {
  if (options.name.empty()) options.name = absl::StrCat("paper-", options.nk, "x", options.points);
  Study study;
  RunFlows(context, options, study);

  options.training.set_sweep(options.name);
  const bool papers_network = options.training.architecture() == "paper";
  if (!papers_network) options.training.clear_architecture();
  options.training.set_name(options.name + (papers_network ? "-paper-node" : "-node"));
  study.model = TrainOnce(context, options.training);
  pb::AnalyseRequest analyse;
  analyse.set_model(IdOf(study.model));
  analyse.set_points(static_cast<int>(study.phases.points.size()));
  study.analysis = context.daemon().Ask(&Daemon::Stub::Analyse, analyse);

  pb::DecomposeRequest exact;
  exact.set_method("exact");
  pb::DecomposeRequest shared = exact;
  shared.set_rank(kTransferRank);
  for (const pb::Flow& flow : study.examples) {
    pb::PredictRequest predict;
    predict.set_model(IdOf(study.model));
    *predict.mutable_grid()->mutable_base() = flow.parameters();
    study.computed.push_back(ComputedSlice(context, flow, {}));
    study.predicted.push_back(PredictedSlice(context, predict, {}));
    shared.add_ids(std::to_string(flow.id()));
  }
  study.dmd_errors = DmdErrors(context, {shared.ids().begin(), shared.ids().end()}, exact);
  study.transfer = {ComputedSlice(context, study.unseen, {}),
                    ReconstructedSlice(context, study.unseen, shared, {})};
  return study;
}

}  // namespace frg::plot
