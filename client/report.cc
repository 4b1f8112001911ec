#include "client/report.h"

#include <algorithm>
#include <map>
#include <numbers>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace frg {
namespace {

std::string WaveVector(const pb::Flow& flow, const std::string& order) {
  const auto found = flow.incommensurate().find(order);
  if (found == flow.incommensurate().end()) return "";
  return absl::StrFormat("(%.4g, %.4g) pi", found->second.x() / std::numbers::pi,
                         found->second.y() / std::numbers::pi);
}

void PrintResult(const pb::Flow& flow, std::ostream& out) {
  out << Outcome(flow.diverged(), flow.final_scale(), flow.parameters().regulator(), flow.leading())
      << "\n";
  if (const std::string q = WaveVector(flow, flow.leading()); !q.empty()) {
    out << "The order is incommensurate, at q = " << q << ".\n";
  }
  for (const std::string& order : flow.competing()) {
    out << "Competing: " << OrderTitle(order) << ".\n";
  }

  std::set<std::pair<double, std::string>, std::greater<>> by_growth;
  for (const auto& [order, growth] : flow.growth()) by_growth.emplace(growth, order);
  Table table({"order", "susceptibility", "growth", "incommensurate q"});
  for (const auto& [growth, order] : by_growth) {
    table.Add({order, flow.susceptibility().at(order), growth, WaveVector(flow, order)});
  }
  out << "\n";
  table.Print(out);
}

void PrintModes(const pb::Flow& flow, std::ostream& out) {
  std::vector<pb::ChannelMode> modes(flow.modes().begin(), flow.modes().end());
  std::sort(modes.begin(), modes.end(),
            [](const auto& a, const auto& b) { return a.eigenvalue() < b.eigenvalue(); });
  modes.resize(std::min<size_t>(modes.size(), 5));
  Table table({"channel", "representation", "eigenvalue"});
  for (const auto& mode : modes) {
    table.Add({mode.channel(), mode.representation(), mode.eigenvalue()});
  }
  out << "\n";
  table.Print(out);
}

std::string Bytes(double bytes) { return absl::StrFormat("%.1f MiB", bytes / (1 << 20)); }

}  // namespace

std::string StateName(pb::State state) { return absl::AsciiStrToLower(pb::State_Name(state)); }

std::string Percent(double share) {
  return share < 0.1 ? absl::StrFormat("%.2g%%", 100 * share)
                     : absl::StrFormat("%.0f%%", 100 * share);
}

std::string OrderTitle(const std::string& order) {
  const std::map<std::string, std::string> titles = {{"af", "antiferromagnetism"},
                                                     {"fm", "ferromagnetism"},
                                                     {"cdw", "a charge density wave"},
                                                     {"ddw", "a d-density wave"},
                                                     {"phase_separation", "phase separation"},
                                                     {"pomeranchuk", "a Pomeranchuk instability"},
                                                     {"sc_s", "s-wave superconductivity"},
                                                     {"sc_d", "d-wave superconductivity"},
                                                     {"sc_p", "p-wave superconductivity"},
                                                     {"sc_dxy", "d_xy-wave superconductivity"},
                                                     {"sc_g", "g-wave superconductivity"}};
  const auto found = titles.find(order);
  return found == titles.end() ? order : absl::StrCat(found->second, " (", order, ")");
}

std::string Outcome(bool diverged, double scale, const std::string& regulator,
                    const std::string& leading) {
  const std::string where =
      absl::StrFormat("%s = %.3g t", regulator == "temperature" ? "T" : "Lambda", scale);
  return diverged ? absl::StrCat("The flow diverges at ", where, leading.empty() ? "" : " towards ",
                                 OrderTitle(leading), ".")
                  : absl::StrCat("The flow does not diverge down to ", where, ".");
}

std::string Describe(const pb::Counts& counts) {
  std::string text = absl::StrCat(counts.succeeded(), " of ", counts.total(), " flows done");
  for (const auto& [count, what] : {std::pair{counts.cached(), " from the cache"},
                                    {counts.failed(), " failed"},
                                    {counts.cancelled(), " cancelled"}}) {
    if (count > 0) absl::StrAppend(&text, ", ", count, what);
  }
  return text;
}

void PrintFlow(const pb::Flow& flow, bool with_modes, std::ostream& out) {
  std::vector<std::string> settings;
  for (const auto& [name, cell] : Coordinates(flow)) {
    settings.push_back(
        std::visit([&n = name](const auto& v) { return absl::StrCat(n, " ", v); }, cell));
  }
  out << "Flow " << flow.id() << ": " << absl::StrJoin(settings, ", ") << "\n";
  if (flow.has_replaces()) {
    out << "A new result in place of flow " << flow.replaces() << ", which an older solver made.\n";
  }
  if (flow.imported()) {
    out << "Imported, from l = " << flow.start_time() << " to " << flow.final_time() << ".\n";
  } else if (flow.state() != pb::SUCCEEDED) {
    out << StateClause(flow) << ".\n";
  } else {
    PrintResult(flow, out);
    if (with_modes) PrintModes(flow, out);
    out << absl::StrFormat("\nFilling %.4f. %s in %.3g s by solver version %d.\n", flow.filling(),
                           flow.cached() ? "From the cache; computed" : "Computed",
                           flow.run_seconds(), flow.solver_version());
  }
}

void PrintFlows(const std::vector<pb::Flow>& flows, bool csv, std::ostream& out) {
  FlowTable(flows, /*complete=*/csv).Print(out, csv);
}

void PrintStatus(const pb::DaemonStatus& status, std::ostream& out) {
  out << absl::StrFormat("frgd %s (solver version %d), up for %.0f s with %d threads\n",
                         status.version(), status.solver_version(), status.uptime_seconds(),
                         status.threads())
      << "Flows:    " << Describe(status.flows()) << "; " << status.flows().pending()
      << " pending\n"
      << "Running:  " << status.running() << ", with " << Bytes(status.memory_bytes()) << " of "
      << Bytes(status.memory_budget_bytes()) << "\n"
      << "Cache:    " << Bytes(status.cache_bytes()) << " of " << Bytes(status.cache_limit_bytes())
      << "\nDatabase: " << Bytes(status.database_bytes()) << "\n";
  if (!status.notice().empty()) out << "Notice:   " << status.notice() << "\n";
}

NamedCells Coordinates(const google::protobuf::Map<std::string, double>& inputs,
                       const pb::Parameters& parameters, const pb::Parameters& requested) {
  const std::map<std::string, double> sorted(inputs.begin(), inputs.end());
  NamedCells coordinates(sorted.begin(), sorted.end());
  for (const std::string& name : ParameterNames()) {
    auto value = GetParameter(parameters, name);
    if (!value) value = GetParameter(requested, name);
    if (value && !sorted.contains(name)) coordinates.emplace_back(name, *value);
    if (name == "regulator" && parameters.has_regulator()) {
      coordinates.emplace_back(name, parameters.regulator());
    }
  }
  return coordinates;
}

Table TableOfRows(const std::vector<NamedCells>& rows, bool complete) {
  std::vector<std::string> names;
  std::map<std::string, std::set<Table::Cell>> distinct;
  for (const NamedCells& row : rows) {
    for (const auto& [name, cell] : row) {
      if (!distinct.contains(name)) names.push_back(name);
      if (auto& cells = distinct[name]; cells.size() < 2) cells.insert(cell);
    }
  }
  const std::set<std::string> always = {"id",          "tprime",  "u",         "mu",    "state",
                                        "final_scale", "leading", "competing", "error", "source"};
  std::erase_if(names, [&](const std::string& name) {
    return !complete && !always.contains(name) && distinct[name].size() < 2;
  });
  Table table(names);
  for (const NamedCells& row : rows) {
    std::map<std::string, Table::Cell> by_name(row.begin(), row.end());
    Table::Row cells;
    for (const std::string& name : names) cells.push_back(by_name[name]);
    table.Add(std::move(cells));
  }
  return table;
}

Table FlowTable(const std::vector<pb::Flow>& flows, bool complete) {
  std::vector<NamedCells> rows;
  for (const pb::Flow& flow : flows) {
    NamedCells& row = rows.emplace_back(Coordinates(flow));
    row.insert(row.begin(), {{"id", 1.0 * flow.id()}, {"sweep", flow.sweep()}});
    row.emplace_back("state", StateName(flow.state()));
    if (flow.has_final_scale()) row.emplace_back("final_scale", flow.final_scale());
    if (flow.has_leading()) {
      row.insert(row.end(), {{"leading", flow.leading()},
                             {"competing", absl::StrJoin(flow.competing(), " ")}});
    }
    if (flow.has_leading() && complete) {
      AddOrderColumns(flow, row);
      row.insert(row.end(), {{"filling", flow.filling()},
                             {"solver_version", 1.0 * flow.solver_version()},
                             {"run_seconds", flow.run_seconds()}});
    }
    if (flow.has_error()) row.emplace_back("error", flow.error());
  }
  return TableOfRows(rows, complete);
}

}  // namespace frg
