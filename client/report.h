// Results as text for people, and as tables.
#pragma once

#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "client/table.h"
#include "common/messages.h"

namespace frg {

std::string StateName(pb::State state);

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

// Such as "Diverges at T = 0.00465 t towards d-wave superconductivity (sc_d)."
std::string Outcome(bool diverged, double scale, const std::string& regulator,
                    const std::string& leading);

std::string Describe(const pb::Counts& counts);

void PrintFlow(const pb::Flow& flow, bool with_modes, std::ostream& out);
void PrintFlows(const std::vector<pb::Flow>& flows, bool csv, std::ostream& out);
void PrintStatus(const pb::DaemonStatus& status, std::ostream& out);

using NamedCells = std::vector<std::pair<std::string, Table::Cell>>;

// The inputs, then the parameters; those that are missing there may come from `requested`.
NamedCells Coordinates(const google::protobuf::Map<std::string, double>& inputs,
                       const pb::Parameters& parameters, const pb::Parameters& requested = {});

inline NamedCells Coordinates(const pb::Flow& flow) {
  return Coordinates(flow.inputs(), flow.parameters(), flow.requested());
}

// For a flow or a prediction.
template <typename Result>
void AddOrderColumns(const Result& result, NamedCells& row) {
  row.emplace_back("diverged", result.diverged() ? 1.0 : 0.0);
  for (const auto& [prefix, values] :
       {std::pair{"susceptibility_", &result.susceptibility()}, {"growth_", &result.growth()}}) {
    for (const auto& [order, value] :
         std::map<std::string, double>(values->begin(), values->end())) {
      row.emplace_back(prefix + order, value);
    }
  }
}

// Unless `complete`, without the lesser columns that hold one value throughout.
Table TableOfRows(const std::vector<NamedCells>& rows, bool complete);
Table FlowTable(const std::vector<pb::Flow>& flows, bool complete);

}  // namespace frg
