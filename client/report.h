// Results as text for people.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "client/tables.h"
#include "common/messages.h"
#include "common/parameters.h"

namespace frg {

// Such as "It was cancelled", for a flow or a model that has not succeeded.
template <typename Job>
std::string StateClause(const Job& job) {
  if (job.state() == pb::FAILED) return "It has failed: " + job.error();
  return (job.state() == pb::CANCELLED ? "It was " : "It is ") + StateName(job.state());
}

// With two digits at least, and without a positive exponent.
std::string Percent(double share);

// Such as "d-wave superconductivity (sc_d)".
std::string OrderTitle(const std::string& order);

// Such as "diverges at T = 0.00465 t towards d-wave superconductivity (sc_d)".
std::string Outcome(const pb::Finding& result);

// Such as "The spin channel diverges at q = (1, 1) pi."
std::string Describe(const pb::Instability& instability, const pb::Parameters& parameters);
std::string Describe(const pb::Counts& counts);
// Its counts, and what has become of an unfinished refinement.
std::string Describe(const pb::Sweep& sweep);

// The lines that say how a flow or a prediction ends.
template <typename Result>
void PrintOutcome(const Result& result, std::ostream& out) {
  if (result.leading() == kUnresolved) {
    out << "The answer is unresolved, since it depends on the resolution.\n";
    for (const pb::Finding& found : result.findings()) {
      out << "At " << found.resolution() << " the flow " << Outcome(found) << ".\n";
    }
    return;
  }
  pb::Finding own;
  *own.mutable_parameters() = result.parameters();
  CopyResult(result, own);
  out << "The flow " << Outcome(own) << ".\n";
  if (HasScale(result) && !result.observables().empty()) {
    out << "It gives " << ObservablesText(result.observables()) << ".\n";
  }
  if (result.has_instability()) out << Describe(result.instability(), result.parameters()) << "\n";
  for (const std::string& order : result.competing()) {
    out << "Competing: " << OrderTitle(order) << ".\n";
  }
}

// What the other resolutions say about a flow that has been checked.
std::string CheckSentence(const pb::Flow& flow);

// Writes to standard error what must not go unseen beside a job's data.
void Warn(const pb::Job& job);

void PrintFlow(const pb::Flow& flow, bool with_modes, std::ostream& out);
// The lines below its table.
void PrintSweep(const pb::Sweep& sweep, const std::vector<pb::Flow>& flows, std::ostream& out);
void PrintStatus(const pb::DaemonStatus& status, std::ostream& out);

}  // namespace frg
