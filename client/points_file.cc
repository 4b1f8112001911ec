#include "client/points_file.h"

#include <algorithm>
#include <boost/tokenizer.hpp>
#include <map>
#include <optional>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/values.h"
#include "common/status.h"

namespace frg {
namespace {

using Cells = std::vector<std::string>;

Cells SplitCells(const std::string& line, char separator) {
  const boost::escaped_list_separator<char> format("", std::string(1, separator), "\"");
  Cells cells;
  for (const std::string& cell : boost::tokenizer(line, format)) {
    if (separator != ' ' || !cell.empty()) cells.push_back(Plain(cell));
  }
  return cells;
}

// The parameter that a heading stands for. A minus sign stays, so -t'/t is not taken for t'.
std::optional<std::string> ColumnParameter(const std::string& heading) {
  const auto squeeze = [](const std::string& text) {
    return absl::StrReplaceAll(
        absl::AsciiStrToLower(text),
        {{" ", ""}, {"_", ""}, {"e-m", "em"}, {"t-p", "tp"}, {"#", ""}, {"/t", ""}});
  };
  std::map<std::string, std::string> known = {
      {"t'", "tprime"}, {"tp", "tprime"}, {"\u03bc", "mu"}, {"\u00b5", "mu"}};
  for (const std::string& name : ParameterNames()) known[squeeze(name)] = name;
  const auto found = known.find(squeeze(heading));
  return found == known.end() ? std::nullopt : std::optional(found->second);
}

struct Header {
  size_t line = 0;
  char separator = 0;
  Cells parameters;  // empty where the heading is
  std::vector<std::string> unknown;
  int known = 0;
};

Header ReadHeader(const std::vector<std::string>& lines, size_t line, char separator) {
  Header header{line, separator};
  for (const std::string& heading : SplitCells(lines[line], separator)) {
    if (heading == "#" && separator == ' ') continue;
    const auto parameter = ColumnParameter(heading);
    header.parameters.push_back(parameter.value_or(""));
    header.known += static_cast<int>(parameter.has_value());
    if (!parameter && !heading.empty()) header.unknown.push_back(heading);
  }
  return header;
}

// The first line that holds nothing but parameters' names; the lines above it are titles. A single
// column gets the separator that leaves decimal commas alone.
absl::StatusOr<Header> FindHeader(const std::vector<std::string>& lines) {
  constexpr size_t kMaxTitleLines = 100;
  Header closest;
  for (size_t line = 0; line < std::min(lines.size(), kMaxTitleLines); ++line) {
    for (char separator : {';', '\t', ',', '|', ' '}) {
      const Header header = ReadHeader(lines, line, separator);
      if (header.known > 0 && header.unknown.empty()) return header;
      if (header.known > closest.known) closest = header;
    }
  }
  const std::string names = absl::StrJoin(ParameterNames(), ", ");
  if (closest.known == 0) return Invalid("no line names the columns; they can be ", names);
  return Invalid("line ", closest.line + 1, ": there is no parameter '",
                 closest.unknown.front().substr(0, 40), "'; the columns can be ", names);
}

bool IsLevel(const std::string& name) { return name == "mu" || name == "dmu" || name == "filling"; }

absl::StatusOr<pb::Parameters> ParseRow(const Header& header, Cells cells) {
  cells.resize(std::max(cells.size(), header.parameters.size()));
  pb::Parameters point;
  int levels = 0;
  for (size_t i = 0; i < cells.size(); ++i) {
    const std::string name = i < header.parameters.size() ? header.parameters[i] : "";
    if (name.empty() && !cells[i].empty()) {
      return Invalid(
          "'", cells[i].substr(0, 40), "' is in column ", i + 1, ", which has no heading",
          header.separator == ',' ? "; with decimal commas, separate by semicolons" : "");
    }
    if (name.empty() || (IsLevel(name) && cells[i].empty())) continue;
    if (cells[i].empty()) return Invalid(name, " is empty");
    // Only vstop can reach a thousand; elsewhere a comma in a number is a decimal one.
    if (name == "vstop" && cells[i].ends_with(",000")) {
      return Invalid("vstop is '", cells[i],
                     "', where the comma may mark decimals or thousands; leave it out");
    }
    const std::string value = absl::StrReplaceAll(cells[i], {{",", "."}});
    FRG_RETURN_IF_ERROR(ParseParameter(name, ParseNumber(value) ? value : cells[i], point));
    levels += static_cast<int>(IsLevel(name));
  }
  if (levels != 1 && std::any_of(header.parameters.begin(), header.parameters.end(), IsLevel)) {
    return Invalid("exactly one of mu, dmu and filling must have a value");
  }
  return point;
}

}  // namespace

absl::StatusOr<PointsFile> ParsePoints(const std::string& text) {
  if (text.find('\0') != std::string::npos) {
    return Invalid("this is UTF-16 or a workbook, not plain text; save it as CSV (UTF-8)");
  }
  const std::vector<std::string> lines =
      absl::StrSplit(absl::StrReplaceAll(text, {{"\r\n", "\n"}}), absl::ByAnyChar("\r\n"));
  FRG_ASSIGN_OR_RETURN(const Header header, FindHeader(lines));
  std::set<std::string> seen;
  for (const std::string& name : header.parameters) {
    if (!name.empty() && !seen.insert(name).second) {
      return Invalid("line ", header.line + 1, ": there are two columns for ", name);
    }
  }

  PointsFile file;
  for (size_t line = header.line + 1; line < lines.size(); ++line) {
    const Cells cells = SplitCells(lines[line], header.separator);
    const std::string content =
        Plain(absl::StrReplaceAll(absl::StrJoin(cells, ""), {{"\x1a", ""}}));
    if (content.empty() || cells[0] == "#" || cells[0].starts_with("# ")) continue;
    const absl::StatusOr<pb::Parameters> point = ParseRow(header, cells);
    if (!point.ok()) return Within(absl::StrCat("line ", line + 1), point.status());
    if (file.points.size() == kMaxSweepFlows) {
      return Invalid("there are more than ", kMaxSweepFlows, " points");
    }
    file.points.push_back(*point);
    file.lines.push_back(static_cast<int>(line + 1));
  }
  if (file.points.empty()) return Invalid("there is no point below line ", header.line + 1);
  return file;
}

}  // namespace frg
