#include "common/result_rows.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <unordered_map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/parameters.h"

namespace frg {
namespace {

double NumberIf(bool present, double value) { return present ? value : NAN; }
double Flag(bool value) { return value ? 1 : 0; }

void AddColumns(const std::string& prefix, const google::protobuf::Map<std::string, double>& values,
                NamedCells& row) {
  for (const auto& [name, value] : std::map<std::string, double>(values.begin(), values.end())) {
    row.emplace_back(prefix + name, value);
  }
}

// For a flow or a prediction that has, or will have, an order.
template <typename Result>
void AddOrder(const Result& result, bool full, NamedCells& row) {
  row.insert(row.end(),
             {{"critical_scale", NumberIf(result.has_critical_scale(), result.critical_scale())},
              {"leading", result.leading()},
              {"competing", absl::StrJoin(result.competing(), " ")}});
  const pb::Instability& instability = result.instability();
  row.emplace_back("channel", instability.channel());
  constexpr std::array<const char*, 3> kComponents = {"qx", "qy", "qz"};
  for (int i = 0; i < std::max(2, instability.q_size()); ++i) {
    row.emplace_back(kComponents.at(i), i < instability.q_size() ? instability.q(i) : NAN);
  }
  const auto finding = [](std::string* out, const pb::Finding& found) {
    absl::StrAppend(out, ResolutionOf(found.parameters()), ": ", found.leading());
    if (found.diverged()) absl::StrAppendFormat(out, " at %.3g", found.final_scale());
  };
  const bool shown = full || result.leading() == kUnresolved;
  row.emplace_back("findings", shown ? absl::StrJoin(result.findings(), " / ", finding) : "");
  if (!full) return;
  const bool known = result.has_instability();
  row.insert(row.end(), {{"degeneracy", NumberIf(known, instability.degeneracy())},
                         {"representation", instability.representation()},
                         {"incommensurate", NumberIf(known, Flag(instability.incommensurate()))}});
}

// The rest of a computed flow's full row.
void AddLesserColumns(const pb::Flow& flow, NamedCells& row) {
  row.emplace_back("spread", NumberIf(flow.has_spread(), flow.spread()));
  if (NamesASystem(flow.parameters())) {
    row.insert(row.end(), {{"parity", flow.instability().parity()}, {"symmetry", flow.symmetry()}});
  }
  row.insert(row.end(), {{"default_resolution", Flag(ResolutionOf(flow.requested()).empty())},
                         {"diverged", NumberIf(flow.has_diverged(), Flag(flow.diverged()))}});
  AddColumns("susceptibility_", flow.susceptibility(), row);
  AddColumns("growth_", flow.growth(), row);
  row.insert(row.end(),
             {{"filling", NumberIf(flow.has_filling(), flow.filling())},
              {"solver_version", NumberIf(flow.has_solver_version(), flow.solver_version())},
              {"run_seconds", NumberIf(flow.has_run_seconds(), flow.run_seconds())}});
  if (flow.has_note()) row.emplace_back("note", flow.note());
}

std::string KindOfColumn(const std::string& name) {
  static const std::set<std::string> whole = {"id", "nk", "mesh", "degeneracy", "solver_version"};
  static const std::set<std::string> flags = {"diverged", "incommensurate", "default_resolution",
                                              "shared"};
  if (whole.contains(name)) return "whole";
  return flags.contains(name) ? "flag" : "real";
}

// One text among the cells, such as a mesh of "24x12", makes texts of them all.
void FillColumn(const std::vector<TableCell>& cells, pb::FlowTable::Column& column) {
  const auto is_number = [](const TableCell& cell) { return std::holds_alternative<double>(cell); };
  if (std::ranges::all_of(cells, is_number)) {
    column.set_kind(KindOfColumn(column.name()));
    for (const TableCell& cell : cells) column.add_numbers(std::get<double>(cell));
    return;
  }
  const auto text = [](const auto& value) { return absl::StrCat(value); };
  for (const TableCell& cell : cells) column.add_texts(IsEmpty(cell) ? "" : std::visit(text, cell));
}

}  // namespace

std::string StateName(pb::State state) { return absl::AsciiStrToLower(pb::State_Name(state)); }

NamedCells Coordinates(const google::protobuf::Map<std::string, double>& inputs,
                       const pb::Parameters& parameters, const pb::Parameters& requested) {
  const std::map<std::string, double> sorted(inputs.begin(), inputs.end());
  NamedCells coordinates(sorted.begin(), sorted.end());
  if (NamesASystem(parameters)) coordinates.emplace_back("system", parameters.system());
  for (const std::string& name : ParameterNames(parameters)) {
    auto value = GetParameter(parameters, name);
    if (!value && name == "mesh" && !parameters.mesh().empty()) {
      coordinates.emplace_back(name, MeshText(parameters));
    } else if (!value) {
      value = GetParameter(requested, name);
    }
    if (value && !sorted.contains(name)) coordinates.emplace_back(name, *value);
    if (name == "regulator" && parameters.has_regulator()) {
      coordinates.emplace_back(name, parameters.regulator());
    }
  }
  return coordinates;
}

NamedCells RowOf(const pb::Flow& flow, Detail detail) {
  const bool full = detail == Detail::kFull;
  NamedCells row = Coordinates(flow);
  row.insert(row.begin(), {{"id", 1.0 * flow.id()}, {"sweep", flow.sweep()}});
  row.emplace_back("state", StateName(flow.state()));
  if (flow.shared()) row.emplace_back("shared", 1.0);
  if (full || flow.imported()) {
    row.emplace_back("final_scale", NumberIf(flow.has_final_scale(), flow.final_scale()));
  }
  if (!flow.imported()) AddOrder(flow, full, row);
  if (detail != Detail::kBrief) AddColumns("lowest_", flow.lowest(), row);
  if (full && !flow.imported()) AddLesserColumns(flow, row);
  if (flow.has_error()) row.emplace_back("error", flow.error());
  return row;
}

NamedCells RowOf(const pb::Prediction& prediction, Detail detail) {
  const bool full = detail == Detail::kFull;
  NamedCells row = Coordinates(prediction.inputs(), prediction.parameters());
  const bool answered = !prediction.has_error();
  if (full || !prediction.has_leading()) {
    row.emplace_back("final_scale", NumberIf(answered, prediction.final_scale()));
  }
  if (prediction.has_leading()) {
    AddOrder(prediction, full, row);
    const bool has_interval = prediction.has_critical_scale_low();
    row.insert(row.end(),
               {{"confidence", NumberIf(prediction.has_confidence(), prediction.confidence())},
                {"critical_scale_low", NumberIf(has_interval, prediction.critical_scale_low())},
                {"critical_scale_high", NumberIf(has_interval, prediction.critical_scale_high())}});
  }
  row.insert(row.end(), {{"source", prediction.source()},
                         {"estimated_error", NumberIf(answered, prediction.estimated_error())}});
  if (full) {
    row.insert(row.end(), {{"default_resolution", Flag(prediction.default_resolution())},
                           {"diverged", NumberIf(answered, Flag(prediction.diverged()))}});
    AddColumns("susceptibility_", prediction.susceptibility(), row);
    AddColumns("growth_", prediction.growth(), row);
  }
  if (!answered) row.emplace_back("error", prediction.error());
  return row;
}

pb::FlowTable ToColumns(const google::protobuf::RepeatedPtrField<pb::Flow>& flows) {
  pb::FlowTable table;
  table.set_rows(flows.size());
  std::unordered_map<std::string, std::vector<TableCell>> columns;
  for (int i = 0; i < flows.size(); ++i) {
    for (auto& [name, cell] : RowOf(flows[i], Detail::kFull)) {
      const auto [column, added] = columns.try_emplace(name, flows.size(), TableCell(double{NAN}));
      if (added) table.add_columns()->set_name(name);
      if (IsEmpty(column->second[i])) column->second[i] = std::move(cell);
    }
  }
  for (pb::FlowTable::Column& column : *table.mutable_columns()) {
    FillColumn(columns.at(column.name()), column);
  }
  return table;
}

}  // namespace frg
