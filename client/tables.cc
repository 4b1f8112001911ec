#include "client/tables.h"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace frg {
namespace {

using EachRow = std::function<void(const std::function<void(NamedCells)>&)>;

// In the order of their first appearance. Unless `csv`, without the empty ones and the lesser ones
// that hold one value throughout.
std::vector<std::string> ColumnsOf(const EachRow& each, bool csv) {
  std::vector<std::string> names;
  std::unordered_map<std::string, std::set<Table::Cell>> distinct;
  each([&](const NamedCells& row) {
    for (const auto& [name, cell] : row) {
      const auto [entry, added] = distinct.try_emplace(name);
      if (added) names.push_back(name);
      if (entry->second.size() < 2) entry->second.insert(IsEmpty(cell) ? "" : cell);
    }
  });
  const auto is_major = [&](const std::string& name) {
    if (ResultColumns().contains(name)) return ResultColumns().at(name).major;
    const bool is_observable = distinct.contains(name + "_spread");
    return is_observable || name.starts_with("lowest_") ||
           std::set<std::string>{"tprime", "u", "mu", "filling"}.contains(name);
  };
  std::erase_if(names, [&](const std::string& name) {
    const std::set<Table::Cell>& cells = distinct.at(name);
    return !csv && cells.size() < 2 && (!is_major(name) || cells.contains(""));
  });
  // It is long, and would otherwise come early if the first row has failed.
  std::stable_partition(names.begin(), names.end(),
                        [](const std::string& name) { return name != "error"; });
  return names;
}

void PrintRows(const EachRow& each, bool csv, std::ostream& out) {
  const std::vector<std::string> names = ColumnsOf(each, csv);
  std::unordered_map<std::string, size_t> places;
  for (const std::string& name : names) places.emplace(name, places.size());
  Table table(names);
  if (csv) table.Print(out, csv);
  each([&](NamedCells row) {
    Table::Row cells(names.size());
    std::ranges::reverse(row);  // so that the first of two cells with one name counts
    for (auto& [name, cell] : row) {
      const auto place = places.find(name);
      if (place != places.end()) cells[place->second] = std::move(cell);
    }
    if (csv) {
      Table::PrintCsvRow(cells, out);
    } else {
      table.Add(std::move(cells));
    }
  });
  if (!csv) table.Print(out);
}

}  // namespace

void PrintFlows(const std::vector<pb::Flow>& flows, bool csv, std::ostream& out) {
  // Where a flow does not diverge, its lowest eigenvalues are its result.
  const bool with_eigenvalues =
      std::ranges::any_of(flows, [](const pb::Flow& flow) { return flow.leading() == kNoOrder; });
  const Detail brief = with_eigenvalues ? Detail::kBriefWithEigenvalues : Detail::kBrief;
  const auto each = [&](const auto& take) {
    for (const pb::Flow& flow : flows) take(RowOf(flow, csv ? Detail::kFull : brief));
  };
  PrintRows(each, csv, out);
}

void PrintPredictions(const EachPrediction& each, bool csv, std::ostream& out) {
  const auto each_row = [&](const auto& take) {
    each([&](const pb::Prediction& prediction) {
      take(RowOf(prediction, csv ? Detail::kFull : Detail::kBrief));
    });
  };
  PrintRows(each_row, csv, out);
}

}  // namespace frg
