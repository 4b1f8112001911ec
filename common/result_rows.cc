#include "common/result_rows.h"

#include <algorithm>
#include <array>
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
  for (const auto& [name, value] : Sorted(values)) row.emplace_back(prefix + name, value);
}

// One that has succeeded with observables alone never will have an order.
template <typename Result>
bool MayHaveOrder(const Result& result) {
  return HasScale(result) || result.observables().empty();
}

template <typename Result>
void AddObservables(const Result& result, NamedCells& row) {
  for (const auto& [name, one] : Sorted(result.observables())) {
    row.emplace_back(name, one.value());
    row.emplace_back(name + "_spread", NumberIf(one.has_spread(), one.spread()));
  }
}

template <typename Result>
void AddFindings(const Result& result, bool full, NamedCells& row) {
  const auto finding = [](std::string* out, const pb::Finding& found) {
    absl::StrAppend(out, found.resolution(), ": ", found.leading());
    if (found.diverged()) absl::StrAppendFormat(out, " at %.3g", found.final_scale());
    if (!HasScale(found)) *out += ObservablesText(found.observables());
  };
  const bool shown = full || result.leading() == kUnresolved;
  row.emplace_back("findings", shown ? absl::StrJoin(result.findings(), " / ", finding) : "");
}

// For a flow or a prediction of a solver.
template <typename Result>
void AddAnswer(const Result& result, bool full, NamedCells& row) {
  AddObservables(result, row);
  if (!MayHaveOrder(result)) {
    row.emplace_back("leading", result.leading());
    return AddFindings(result, full, row);
  }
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
  AddFindings(result, full, row);
  if (!full) return;
  const bool known = result.has_instability();
  row.insert(row.end(), {{"degeneracy", NumberIf(known, instability.degeneracy())},
                         {"representation", instability.representation()},
                         {"incommensurate", NumberIf(known, Flag(instability.incommensurate()))}});
}

// A system's contenders would make a table too wide to read. Their names go on from a channel's.
void AddLowest(const pb::Flow& flow, bool full, NamedCells& row) {
  const bool shows_all = full || !NamesASystem(flow.parameters());
  std::string channel;
  for (const auto& [name, value] : Sorted(flow.lowest())) {
    if (channel.empty() || !name.starts_with(channel)) channel = name;
    if (shows_all || name == channel) row.emplace_back("lowest_" + name, value);
  }
}

// The rest of a computed flow's full row.
void AddLesserColumns(const pb::Flow& flow, NamedCells& row) {
  const bool ordered = MayHaveOrder(flow);
  if (ordered) row.emplace_back("spread", NumberIf(flow.has_spread(), flow.spread()));
  if (ordered && NamesASystem(flow.parameters())) {
    row.insert(row.end(), {{"parity", flow.instability().parity()}, {"symmetry", flow.symmetry()}});
  }
  row.emplace_back("default_resolution", Flag(flow.default_resolution()));
  if (ordered) row.emplace_back("diverged", NumberIf(flow.has_diverged(), Flag(flow.diverged())));
  AddColumns("susceptibility_", flow.susceptibility(), row);
  AddColumns("growth_", flow.growth(), row);
  row.insert(row.end(),
             {{"filling", NumberIf(flow.has_filling(), flow.filling())},
              {"solver_version", NumberIf(flow.has_solver_version(), flow.solver_version())},
              {"run_seconds", NumberIf(flow.has_run_seconds(), flow.run_seconds())}});
  if (flow.has_note()) row.emplace_back("note", flow.note());
}

std::string KindOfColumn(const std::string& name) {
  if (name == "nk" || name == "mesh") return "whole";
  const auto found = ResultColumns().find(name);
  return found == ResultColumns().end() ? "real" : found->second.kind;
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

const std::map<std::string, ResultColumn>& ResultColumns() {
  constexpr ResultColumn kMajor{.major = true};
  constexpr ResultColumn kAlways{.major = true, .of_imports = true};
  static const auto* const columns = new std::map<std::string, ResultColumn>{
      {"channel", kMajor},
      {"competing", kAlways},
      {"confidence", kMajor},
      {"critical_scale", kAlways},
      {"critical_scale_high", {}},
      {"critical_scale_low", {}},
      {"default_resolution", {"flag"}},
      {"degeneracy", {"whole"}},
      {"diverged", {.kind = "flag", .of_imports = true}},
      {"error", kAlways},
      {"estimated_error", {.of_imports = true}},
      {"final_scale", kAlways},
      {"findings", kMajor},
      {"id", {.kind = "whole", .major = true, .of_imports = true}},
      {"incommensurate", {"flag"}},
      {"leading", kAlways},
      {"note", {}},
      {"parity", {}},
      {"pattern", kMajor},
      {"qx", kMajor},
      {"qy", kMajor},
      {"qz", kMajor},
      {"representation", {}},
      {"run_seconds", {}},
      {"shared", {.kind = "flag", .major = true}},
      {"solver", kMajor},
      {"solver_version", {"whole"}},
      {"source", kAlways},
      {"spread", {}},
      {"state", kAlways},
      {"sweep", {.of_imports = true}},
      {"symmetry", {}},
      {"system", kMajor}};
  return *columns;
}

bool IsResultColumn(const std::string& name) {
  return ResultColumns().contains(name) || name.starts_with("growth_") ||
         name.starts_with("lowest_") || name.starts_with("susceptibility_");
}

std::string ObservablesText(const Observables& observables) {
  std::string text;
  for (const auto& [name, one] : Sorted(observables)) {
    absl::StrAppend(&text, text.empty() ? "" : ", ", name, " ", one.value());
    if (one.has_spread()) absl::StrAppendFormat(&text, " +- %.2g", one.spread());
    if (!one.unit().empty()) absl::StrAppend(&text, " ", one.unit());
  }
  return text;
}

std::string StateName(pb::State state) { return absl::AsciiStrToLower(pb::State_Name(state)); }

NamedCells Coordinates(const google::protobuf::Map<std::string, double>& inputs,
                       const pb::Parameters& parameters, const pb::Parameters& requested) {
  const std::map<std::string, double> sorted = Sorted(inputs);
  NamedCells coordinates(sorted.begin(), sorted.end());
  if (parameters.has_solver()) coordinates.emplace_back("solver", parameters.solver());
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
  row.insert(row.begin(), {{"id", NumberIf(flow.id() > 0, flow.id())}, {"sweep", flow.sweep()}});
  row.emplace_back("state", StateName(flow.state()));
  if (flow.shared()) row.emplace_back("shared", 1.0);
  if ((full && MayHaveOrder(flow)) || flow.imported()) {
    row.emplace_back("final_scale", NumberIf(flow.has_final_scale(), flow.final_scale()));
  }
  if (!flow.imported()) AddAnswer(flow, full, row);
  if (flow.has_ordered_state()) row.emplace_back("pattern", flow.ordered_state().state());
  if (detail != Detail::kBrief) AddLowest(flow, full, row);
  if (full && !flow.imported()) AddLesserColumns(flow, row);
  if (flow.has_error()) row.emplace_back("error", flow.error());
  return row;
}

NamedCells RowOf(const pb::Prediction& prediction, Detail detail) {
  const bool full = detail == Detail::kFull;
  NamedCells row = Coordinates(prediction.inputs(), prediction.parameters());
  const bool answered = !prediction.has_error();
  const bool ordered = MayHaveOrder(prediction);
  if (ordered && (full || !prediction.has_leading())) {
    row.emplace_back("final_scale", NumberIf(answered, prediction.final_scale()));
  }
  if (prediction.has_leading() || !ordered) AddAnswer(prediction, full, row);
  if (prediction.has_leading() && ordered) {
    const bool has_interval = prediction.has_critical_scale_low();
    row.insert(row.end(),
               {{"confidence", NumberIf(prediction.has_confidence(), prediction.confidence())},
                {"critical_scale_low", NumberIf(has_interval, prediction.critical_scale_low())},
                {"critical_scale_high", NumberIf(has_interval, prediction.critical_scale_high())}});
  }
  row.insert(row.end(), {{"source", prediction.source()},
                         {"estimated_error", NumberIf(answered, prediction.estimated_error())}});
  if (full) {
    row.emplace_back("default_resolution", Flag(prediction.default_resolution()));
    if (ordered) row.emplace_back("diverged", NumberIf(answered, Flag(prediction.diverged())));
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
