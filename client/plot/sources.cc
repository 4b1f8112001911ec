#include "client/plot/sources.h"

#include "client/plot/style.h"
#include "common/status.h"

namespace frg::plot {
namespace {

pb::Job AwaitJob(Context& context, const std::string& id, pb::Job::JobCase wanted) {
  const std::map<pb::Job::JobCase, std::string> names = {
      {pb::Job::kFlow, "a flow"}, {pb::Job::kSweep, "a sweep"}, {pb::Job::kModel, "a model"}};
  pb::Job job = context.daemon().Get(id);
  if (job.job_case() != wanted) {
    throw StatusError(Invalid("'", id, "' is ", names.at(job.job_case()),
                              ", but this picture needs ", names.at(wanted)));
  }
  job = context.Wait(job);
  RequireSuccess(job);
  return job;
}

template <typename Method, typename Request>
Slice ReceiveSlice(Context& context, Method method, Request request, const Cut& cut) {
  pb::Sampling& sampling = *request.mutable_sampling();
  if (cut.scale) sampling.mutable_scales()->add_values(*cut.scale);
  Reply reply = Receive(context, method, request);
  const Array vertex = std::move(OrThrow(std::move(reply.large).Finish()).at("vertices"));
  const int nk = static_cast<int>(vertex.shape.back());
  if (cut.k3 < 0 || cut.k3 >= nk) {
    throw StatusError(Invalid("k3 is ", cut.k3, ", but must be from 0 to ", nk - 1));
  }
  Slice slice{.nk = nk, .k3 = cut.k3, .reply = std::move(reply)};
  for (int k2 = 0; k2 < nk; ++k2) {
    for (int k1 = 0; k1 < nk; ++k1) {
      slice.cells.push_back({1.0 * k1, 1.0 * k2, vertex.values[(k1 * nk + k2) * nk + cut.k3]});
    }
  }
  return slice;
}

double ScaleOf(const Slice& slice) { return slice.reply.small.at("scales").at(0); }

}  // namespace

pb::Flow AwaitFlow(Context& context, const std::string& id) {
  return AwaitJob(context, id, pb::Job::kFlow).flow();
}

Subject AwaitSubject(Context& context, const std::string& id) {
  const pb::Flow flow = AwaitFlow(context, id);
  if (flow.imported()) {
    throw StatusError(Invalid("flow ", id, " is imported, and has no momenta or orders to draw"));
  }
  return {flow, Words(context, flow.parameters())};
}

std::string Subject::Title(const std::string& heading) const {
  pb::Parameters shown = flow.parameters();
  if (flow.requested().has_filling()) shown.set_filling(flow.requested().filling());
  return absl::StrCat(heading.empty() ? words.Ending(flow, scale) : heading, "\n",
                      words.Settings(shown));
}

pb::Parameters Subject::OfSystem() const {
  pb::Parameters parameters = flow.parameters();
  parameters.clear_solver();
  for (const pb::Solver::Parameter& own : words.solver().parameters())
    parameters.mutable_values()->erase(own.name());
  return parameters;
}

void Subject::Require(bool has, const std::string& what) const {
  if (has) return;
  throw StatusError(Invalid("this picture needs ", what, ", which the ", words.solver().name(),
                            " solver's flow ", flow.id(), " does not have"));
}

pb::Model AwaitModel(Context& context, const std::string& id) {
  return AwaitJob(context, id, pb::Job::kModel).model();
}

void Reply::operator()(const pb::DataPart& part) {
  if (part.has_dmd()) dmd = part.dmd();
  predictions.MergeFrom(part.predictions());
  const pb::ArrayChunk& chunk = part.chunk();
  legend.insert(part.flow().legend().begin(), part.flow().legend().end());
  if (!chunk.data().empty()) {
    OrThrow(large.Add(chunk));
  } else if (!chunk.name().empty()) {
    small[chunk.name()].assign(chunk.values().begin(), chunk.values().end());
  }
}

Rows Reply::RowsOf(const std::string& name, size_t width) const {
  const std::vector<double>& values = small.at(name);
  Rows rows;
  for (auto row = values.begin(); row != values.end(); row += width)
    rows.emplace_back(row, row + width);
  return rows;
}

Reply Derived(Context& context, const Subject& subject, const std::string& group) {
  pb::ReadFlowRequest request;
  request.set_id(subject.flow.id());
  request.add_derived(group);
  return Receive(context, &Daemon::Stub::ReadFlow, request);
}

Slice ComputedSlice(Context& context, const pb::Flow& flow, const Cut& cut) {
  pb::ReadFlowRequest request;
  request.set_id(flow.id());
  Slice slice = ReceiveSlice(context, &Daemon::Stub::ReadFlow, request, cut);
  slice.flow = flow;
  slice.words = Words(context, flow.parameters());
  slice.heading = slice.words.Ending(flow, ScaleOf(slice));
  return slice;
}

Slice PredictedSlice(Context& context, pb::PredictRequest request, const Cut& cut) {
  request.set_surrogate_only(true);
  Slice slice = ReceiveSlice(context, &Daemon::Stub::Predict, std::move(request), cut);
  const pb::Prediction& prediction = slice.reply.predictions.predictions(0);
  *slice.flow.mutable_parameters() = prediction.parameters();
  *slice.flow.mutable_inputs() = prediction.inputs();
  slice.words = Words(context, prediction.parameters());
  slice.heading = (prediction.has_reason() ? "Unsure surrogate at " : "Surrogate at ") +
                  slice.words.Scale(prediction.parameters(), ScaleOf(slice));
  return slice;
}

Slice ReconstructedSlice(Context& context, const pb::Flow& flow, pb::DecomposeRequest request,
                         const Cut& cut) {
  if (request.ids().empty()) {
    request.add_ids(std::to_string(flow.id()));
  } else {
    request.set_apply(flow.id());
  }
  Slice slice = ReceiveSlice(context, &Daemon::Stub::Decompose, std::move(request), cut);
  const pb::Dmd& dmd = slice.reply.dmd;
  slice.flow = flow;
  slice.words = Words(context, flow.parameters());
  slice.heading = absl::StrCat("DMD of rank ", dmd.rank(), " at ",
                               slice.words.Scale(flow.parameters(), ScaleOf(slice)),
                               dmd.extrapolated() ? " (extrapolated)" : "");
  return slice;
}

}  // namespace frg::plot
