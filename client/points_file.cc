#include "client/points_file.h"

#include <algorithm>
#include <boost/tokenizer.hpp>
#include <map>
#include <optional>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "client/text_lines.h"
#include "client/values.h"
#include "common/parameters.h"
#include "common/result_rows.h"
#include "common/status.h"

namespace frg {
namespace {

using Cells = std::vector<std::string>;

constexpr std::string_view kSeparators = ";\t,| ";

Cells SplitCells(const std::string& line, char separator) {
  const boost::escaped_list_separator<char> format("", std::string(1, separator), "\"");
  Cells cells;
  for (const std::string& cell : boost::tokenizer(line, format)) {
    if (separator != ' ' || !cell.empty()) cells.push_back(cell);
  }
  return cells;
}

// The parameter that a heading stands for. A minus sign stays, so -t'/t is not taken for t'.
std::optional<std::string> ColumnParameter(const std::string& heading, const Cells& own) {
  if (std::ranges::count(own, heading) > 0) return heading;
  const auto squeeze = [](const std::string& text) {
    return absl::StrReplaceAll(
        absl::AsciiStrToLower(text),
        {{" ", ""}, {"_", ""}, {"e-m", "em"}, {"t-p", "tp"}, {"#", ""}, {"/t", ""}});
  };
  static const auto known = [&] {
    std::map<std::string, std::string> names = {
        {"t'", "tprime"}, {"tp", "tprime"}, {"\u03bc", "mu"}, {"\u00b5", "mu"}};
    for (const std::string& name : ParameterNames()) names[squeeze(name)] = name;
    return names;
  }();
  const auto is_meant = [&](const std::string& name) { return squeeze(name) == squeeze(heading); };
  if (std::ranges::count_if(own, is_meant) == 1) return *std::ranges::find_if(own, is_meant);
  const auto found = known.find(squeeze(heading));
  return found == known.end() ? std::nullopt : std::optional(found->second);
}

// Whether our own tables of flows and predictions have this column beside the parameters.
bool IsResultHeading(const std::string& heading, const pb::Solver& solver) {
  const std::string observable(absl::StripSuffix(heading, "_spread"));
  return IsResultColumn(absl::AsciiStrToLower(heading)) ||
         !QuantityOf(solver, observable).name().empty();
}

Cells NamesIn(const pb::Solver& solver) {
  Cells names;
  for (const pb::Solver::Parameter& parameter : solver.parameters())
    names.push_back(parameter.name());
  return names;
}

struct Column {
  enum Kind { kParameter, kResult, kUnnamed } kind;
  std::string parameter;
};

struct Header {
  char separator = 0;
  std::vector<Column> columns;
  std::vector<std::string> parameters, unknown;
  bool of_our_table = false;
  std::optional<size_t> default_resolution;  // that column of our tables
};

Header ReadHeader(const std::string& line, char separator, const pb::Solver& solver) {
  const Cells own = NamesIn(solver);
  Header header{separator};
  for (const std::string& cell : SplitCells(line, separator)) {
    const std::string heading = Plain(cell);
    if (heading == "#" && separator == ' ') continue;
    // pandas names its own row numbers so when it reads them back.
    if (heading.empty() || heading == "Unnamed: 0") {
      header.columns.push_back({Column::kUnnamed});
    } else if (const auto parameter = ColumnParameter(heading, own)) {
      header.columns.push_back({Column::kParameter, *parameter});
      header.parameters.push_back(*parameter);
    } else if (IsResultHeading(heading, solver)) {
      if (heading == "default_resolution") header.default_resolution = header.columns.size();
      header.columns.push_back({Column::kResult});
      header.of_our_table |=
          absl::EqualsIgnoreCase(heading, "state") || absl::EqualsIgnoreCase(heading, "source");
    } else {
      header.unknown.push_back(heading);
    }
  }
  return header;
}

// Reads up to the first line that holds nothing but known headings; the lines above it are titles.
// A single column gets the separator that leaves decimal commas alone.
absl::StatusOr<Header> FindHeader(TextLines& lines, const pb::Solver& solver) {
  constexpr int kMaxTitleLines = 100;
  pb::Parameters all;
  for (const std::string& name : NamesIn(solver)) (*all.mutable_values())[name] = 0;
  const std::string names = absl::StrJoin(ParameterNames(all), ", ");
  absl::Status closest = Invalid("no line names the columns; they can be ", names);
  size_t most_parameters = 0;
  while (lines.number() < kMaxTitleLines) {
    FRG_ASSIGN_OR_RETURN(const bool more, lines.Next());
    if (!more) break;
    if (most_parameters == 0 && !lines.IsUtf8()) closest = lines.Blame(closest);
    Header widest;
    for (char separator : kSeparators) {
      const Header header = ReadHeader(lines.text(), separator, solver);
      if (header.parameters.empty()) continue;
      if (header.unknown.empty() && header.columns.size() > widest.columns.size()) widest = header;
      if (header.unknown.empty() || header.parameters.size() <= most_parameters) continue;
      most_parameters = header.parameters.size();
      closest = lines.Blame(Invalid(
          "there is no parameter '", header.unknown.front().substr(0, 40), "'; the columns can be ",
          names, solver.takes_system() ? "" : ", and with --system its parameters"));
    }
    if (!widest.columns.empty()) return widest;
  }
  return closest;
}

// Our own tables show a flow's mu and filling beside the level that was asked for. They have a dmu
// only if it was, and of the other two the computed one has more digits.
std::string RequestedLevel(const std::map<std::string, std::string>& levels) {
  if (levels.contains("dmu")) return "dmu";
  const auto digits = [&](const char* name) {
    return std::ranges::count_if(levels.at(name), absl::ascii_isdigit);
  };
  return digits("filling") < digits("mu") ? "filling" : "mu";
}

absl::Status ParseCell(const std::string& name, const std::string& cell, pb::Parameters& point) {
  if (cell.empty()) return Invalid(name, " is empty");
  // Only vstop can reach a thousand; elsewhere a comma in a number is a decimal one.
  if (name == "vstop" && cell.ends_with(",000")) {
    return Invalid("vstop is '", cell.substr(0, 40),
                   "', where the comma may mark decimals or thousands; leave it out");
  }
  const std::string value = absl::StrReplaceAll(cell, {{",", "."}});
  return ParseParameter(name, ParseNumber(value) ? value : cell, point);
}

// pandas and R number the rows in a first column without a heading.
absl::Status CheckUnnamedCell(const Header& header, size_t column, const std::string& cell) {
  if (cell.empty() || (column == 0 && std::ranges::all_of(cell, absl::ascii_isdigit))) {
    return absl::OkStatus();
  }
  const bool may_be_decimals =
      column > 0 && header.separator == ',' && absl::ascii_isdigit(cell[0]);
  return Invalid("'", cell.substr(0, 40), "' is in column ", column + 1, ", which has no heading",
                 may_be_decimals ? "; with decimal commas, separate by semicolons" : "");
}

absl::StatusOr<pb::Parameters> ParseRow(const Header& header, Cells cells,
                                        const pb::Solver& solver) {
  cells.resize(std::max(cells.size(), header.columns.size()));
  pb::Parameters point;
  std::map<std::string, std::string> levels;
  for (size_t i = 0; i < cells.size(); ++i) {
    const Column column = i < header.columns.size() ? header.columns[i] : Column{Column::kUnnamed};
    if (column.kind == Column::kResult) continue;
    const std::string cell = Plain(cells[i]);
    if ((cell.empty() || cell == "NA") && ParameterOf(solver, column.parameter).occasional())
      continue;
    if (column.kind == Column::kUnnamed) {
      FRG_RETURN_IF_ERROR(CheckUnnamedCell(header, i, cell));
    } else if (!IsLevel(column.parameter)) {
      FRG_RETURN_IF_ERROR(ParseCell(column.parameter, cell, point));
    } else if (!cell.empty() && cell != "NA") {  // R writes an empty cell so
      levels[column.parameter] = cell;
    }
  }
  // The row shows a resolution that nobody asked for. Giving it would turn the flow's check off.
  if (header.default_resolution && ParseNumber(cells[*header.default_resolution]) == 1) {
    for (const pb::Solver::Parameter& parameter : solver.parameters()) {
      if (IsResolution(parameter) || parameter.occasional())
        ClearParameter(point, parameter.name());
    }
  }
  if (std::ranges::none_of(header.parameters, IsLevel)) return point;
  if (levels.empty() || (levels.size() > 1 && !header.of_our_table)) {
    return Invalid("exactly one of mu, dmu and filling must have a value");
  }
  const std::string level = levels.size() == 1 ? levels.begin()->first : RequestedLevel(levels);
  FRG_RETURN_IF_ERROR(ParseCell(level, levels.at(level), point));
  return point;
}

bool IsBlankOrRemark(const Cells& cells) {
  if (cells.empty()) return true;
  const std::string first = Plain(cells.front());
  return first == "#" || first.starts_with("# ") ||
         std::ranges::all_of(cells, [](const std::string& cell) {
           return Plain(cell).find_first_not_of('\x1a') == std::string::npos;  // DOS's end of file
         });
}

}  // namespace

absl::StatusOr<PointsFile> ParsePoints(std::istream& in, const pb::Solver& solver) {
  TextLines lines(in);
  FRG_ASSIGN_OR_RETURN(const Header header, FindHeader(lines, solver));
  const int header_line = lines.number();
  std::set<std::string> seen;
  for (const std::string& name : header.parameters) {
    if (!seen.insert(name).second) return lines.Blame(Invalid("there are two columns for ", name));
  }

  PointsFile file;
  while (true) {
    FRG_ASSIGN_OR_RETURN(const bool more, lines.Next());
    if (!more) break;
    // Sheets end in many empty rows, which are not worth splitting.
    if (lines.text().find_first_not_of(kSeparators) == std::string::npos) continue;
    Cells cells = SplitCells(lines.text(), header.separator);
    if (IsBlankOrRemark(cells)) continue;
    const absl::StatusOr<pb::Parameters> point = ParseRow(header, std::move(cells), solver);
    if (!point.ok()) return lines.Blame(point.status());
    if (file.points.size() == kMaxSweepFlows) {
      return Invalid("there are more than ", kMaxSweepFlows, " points");
    }
    file.points.push_back(*point);
    file.lines.push_back(lines.number());
  }
  if (file.points.empty()) return Invalid("there is no point below line ", header_line);
  return file;
}

}  // namespace frg
