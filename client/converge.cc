#include "client/converge.h"

#include <algorithm>
#include <iostream>

#include "client/report.h"
#include "common/status.h"

namespace frg {
namespace {

pb::Convergence Compare(const std::vector<pb::Flow>& flows) {
  const pb::Flow& last = flows.back();
  pb::Convergence result;
  result.set_diverged(last.diverged());
  result.set_final_scale(last.final_scale());
  result.set_leading(last.leading());
  result.set_orders_agree(true);
  for (const pb::Flow& flow : flows) {
    *result.add_flows() = flow;
    result.set_spread(
        std::max(result.spread(), std::abs(flow.final_scale() / last.final_scale() - 1)));
    if (flow.leading() != last.leading()) result.set_orders_agree(false);
  }
  // Without a divergence the final scale is just scale_min.
  if (!std::ranges::all_of(flows, &pb::Flow::diverged)) result.clear_spread();
  return result;
}

std::string Conclusion(const pb::Convergence& result) {
  if (!result.has_spread()) {
    return result.orders_agree() ? "It does not diverge at any of these nk."
                                 : "Whether it diverges depends on nk, so there is no error bar.";
  }
  return "The scales spread by " + Percent(result.spread()) +
         (result.orders_agree() ? "." : ", and the leading order depends on nk.");
}

}  // namespace

void Converge(Context& context, pb::SubmitRequest request, bool csv) {
  const int first = request.parameters().has_nk() ? request.parameters().nk() : 48;
  if (first > 128) {
    throw StatusError(Invalid("nk is ", first, ", but --converge doubles it, so at most 128"));
  }
  std::vector<pb::Flow> flows;
  for (int nk : {first, (first * 3 / 2 + 7) / 8 * 8, first * 2}) {
    request.mutable_parameters()->set_nk(nk);
    pb::Job job;
    *job.mutable_flow() = context.daemon().Ask(&Daemon::Stub::Submit, request);
    RequireSuccess(job = context.Wait(job));
    flows.push_back(job.flow());
  }
  const pb::Convergence result = Compare(flows);
  context.Output(result, [&] {
    PrintFlows(flows, csv, std::cout);
    if (csv) return;
    std::cout << Outcome(result.diverged(), result.final_scale(),
                         flows.back().parameters().regulator(), result.leading())
              << "\n"
              << Conclusion(result) << "\n";
  });
}

}  // namespace frg
