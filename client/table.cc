#include "client/table.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "common/numbers.h"

namespace frg {

void Table::Print(std::ostream& out) const {
  const auto text = [](const Cell& cell) {
    const double* number = std::get_if<double>(&cell);
    if (number == nullptr) return std::get<std::string>(cell);
    const bool whole = std::abs(*number) < 1e10 && *number == std::round(*number);
    return absl::StrFormat("%.*g", whole ? 10 : 6, *number);
  };
  std::vector<size_t> widths(rows_.front().size());
  for (const Row& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], text(row[i]).size());
  }
  for (const Row& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      absl::StrAppendFormat(&line, "%-*s  ", widths[i], text(row[i]));
    }
    out << absl::StripTrailingAsciiWhitespace(line) << "\n";
  }
}

void Table::PrintCsv(std::ostream& out) const {
  for (const Row& row : rows_) PrintCsvRow(row, out);
}

void Table::PrintCsvRow(const Row& row, std::ostream& out) {
  for (const char* separator = ""; const Cell& cell : row) {
    out << std::exchange(separator, ",");
    if (const double* number = std::get_if<double>(&cell)) {
      out << Shortest(*number);
      continue;
    }
    std::string text = std::get<std::string>(cell);
    if (text.find_first_of("=+-@\t") == 0) text.insert(0, "'");
    if (text.find_first_of(",;\"\r\n") != std::string::npos) {
      text = "\"" + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + "\"";
    }
    out << text;
  }
  out << "\n";
}

}  // namespace frg
