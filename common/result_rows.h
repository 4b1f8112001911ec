// Flows and predictions as rows of a table. frgctl prints them, and the daemon sends them to
// Python.
#pragma once

#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "common/descriptions.h"

namespace frg {

// An empty cell is "" among texts, and NaN among numbers.
using TableCell = std::variant<std::string, double>;
using NamedCells = std::vector<std::pair<std::string, TableCell>>;

inline bool IsEmpty(const TableCell& cell) {
  const double* number = std::get_if<double>(&cell);
  return number != nullptr ? std::isnan(*number) : std::get<std::string>(cell).empty();
}

// A column that tables have beside the parameters and the observables.
struct ResultColumn {
  const char* kind = "real";  // as in FlowTable
  bool major = false;         // text for people shows it even if it has one value throughout
  bool of_imports = false;    // tables of another code's flows have it too
};
const std::map<std::string, ResultColumn>& ResultColumns();
// Also for those with an order or a channel in their name, such as "growth_af".
bool IsResultColumn(const std::string& name);

// Such as "density 0.9 +- 0.01, energy -1.2 eV".
std::string ObservablesText(const Observables& observables);
std::string StateName(pb::State state);

// The inputs, then the parameters; those that are missing there may come from `requested`.
NamedCells Coordinates(const google::protobuf::Map<std::string, double>& inputs,
                       const pb::Parameters& parameters, const pb::Parameters& requested = {});

inline NamedCells Coordinates(const pb::Flow& flow) {
  return Coordinates(flow.inputs(), flow.parameters(), flow.requested());
}

// Text for people has the brief rows, and CSV the full ones.
enum class Detail { kBrief, kBriefWithEigenvalues, kFull };

// Of two cells with one name, the first counts.
NamedCells RowOf(const pb::Flow& flow, Detail detail);
NamedCells RowOf(const pb::Prediction& prediction, Detail detail);

// The full rows, by columns.
pb::FlowTable ToColumns(const google::protobuf::RepeatedPtrField<pb::Flow>& flows);

}  // namespace frg
