#include "client/plot/vertex_plot.h"

#include <cmath>

#include "client/plot/flow_figures.h"
#include "common/status.h"

namespace frg::plot {

void VertexPlot::Declare(CLI::App& command) {
  command.add_option("--k3", cut_.k3, "The fixed outgoing patch (default 0)");
  command.add_option("--scale", cut_.scale, "Default: where each flow stops");
  command.add_option("--limit", limit_, "Where the colours end (default: the largest |V|)");
  command.add_flag("--dmd", dmd_beside_, "Draw its DMD reconstruction beside each flow");
  command.add_flag("--dmd-only", dmd_only_, "Or in its place")->excludes("--dmd");
  command.add_option("--basis", basis_, "Flows or sweeps that give the modes (default: the flow)")
      ->type_name("ID")
      ->check(Utf8());
  point_.Declare(command, /*many=*/false);
  point_.DeclareInputs(command);
}

pb::PredictRequest VertexPlot::PointToPredict(const std::optional<pb::Flow>& flow) const {
  pb::PredictRequest request;
  pb::Parameters& base = *request.mutable_grid()->mutable_base() = point_.Point();
  *request.mutable_inputs() = point_.Inputs();
  if (flow && base.ByteSizeLong() == 0 && request.inputs().empty()) {
    if (!flow->imported()) base = flow->parameters();
    *request.mutable_inputs() = flow->inputs();
  }
  return request;
}

void VertexPlot::Draw(Context& context, const std::vector<std::string>& ids,
                      pb::DecomposeRequest dmd, Figure& figure) const {
  if (limit_ && !(*limit_ > 0 && std::isfinite(*limit_))) {
    throw StatusError(Invalid("limit is ", *limit_, ", but must be positive"));
  }
  std::vector<pb::Job> jobs;
  std::optional<pb::Flow> first_flow;
  bool any_model = false;
  for (const std::string& id : ids) {
    pb::Job& job = jobs.emplace_back(context.daemon().Get(id));
    if (job.has_sweep()) {
      throw StatusError(Invalid("'", id, "' is a sweep, but this picture needs a flow or a model"));
    }
    RequireSuccess(job = context.Wait(job));
    const Words words(context, job.has_flow() ? job.flow().parameters() : job.model().fixed());
    if (words.solver().vertex() != "vertices") {
      throw StatusError(Invalid("this picture needs a vertex on patches, which the ",
                                words.solver().name(), " solver's ",
                                job.has_flow() ? "flow " : "model ", id, " does not have"));
    }
    if (job.has_flow() && !first_flow) first_flow = job.flow();
    any_model = any_model || job.has_model();
  }
  if (!any_model && point_.Point().ByteSizeLong() + point_.Inputs().size() > 0) {
    throw StatusError(Invalid("parameters say where a model predicts, but no ID is a model"));
  }
  dmd.mutable_ids()->Add(basis_.begin(), basis_.end());
  const bool reconstruct = dmd_beside_ || dmd_only_ || dmd.ByteSizeLong() > 0;
  if (reconstruct && !first_flow) {
    throw StatusError(Invalid("DMD reconstructs a flow, but no ID is a flow"));
  }
  std::vector<Slice> slices;
  for (const pb::Job& job : jobs) {
    if (job.has_model()) {
      pb::PredictRequest request = PointToPredict(first_flow);
      request.set_model(IdOf(job));
      slices.push_back(PredictedSlice(context, request, cut_));
      continue;
    }
    if (!dmd_only_) slices.push_back(ComputedSlice(context, job.flow(), cut_));
    if (reconstruct) slices.push_back(ReconstructedSlice(context, job.flow(), dmd, cut_));
  }
  DrawSlices(figure, slices, limit_);
}

}  // namespace frg::plot
