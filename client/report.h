// Results as text for people, and as tables.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "client/table.h"
#include "common/messages.h"

namespace frg {

std::string StateName(pb::State state);

// Such as "d-wave superconductivity (sc_d)".
std::string OrderTitle(const std::string& order);

// Such as "Diverges at T = 0.00465 t towards d-wave superconductivity (sc_d)."
std::string Outcome(bool diverged, double scale, const std::string& regulator,
                    const std::string& leading);

std::string Describe(const pb::Counts& counts);

void PrintFlow(const pb::Flow& flow, bool with_modes, std::ostream& out);
void PrintStatus(const pb::DaemonStatus& status, std::ostream& out);

// A flow's parameters, or the inputs of an imported one.
std::vector<std::pair<std::string, Table::Cell>> Coordinates(const pb::Flow& flow);

// With t' and the parameters that vary; or, if `complete`, with everything.
Table FlowTable(const std::vector<pb::Flow>& flows, bool complete);

}  // namespace frg
