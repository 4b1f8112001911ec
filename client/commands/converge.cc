#include "client/commands/converge.h"

#include <algorithm>
#include <iostream>

#include "client/report.h"

namespace frg {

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

}  // namespace frg
