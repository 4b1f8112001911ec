#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_split.h"
#include "common/status.h"
#include "tests/support/scratch.h"

namespace frg {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using CsvRow = std::map<std::string, std::string>;

inline std::vector<CsvRow> ParseCsv(const std::string& text) {
  const std::vector<std::string> lines = absl::StrSplit(text, '\n', absl::SkipEmpty());
  const std::vector<std::string> names = absl::StrSplit(lines.at(0), ',');
  std::vector<CsvRow> rows(lines.size() - 1);
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::vector<std::string> cells = absl::StrSplit(lines[i + 1], ',');
    for (size_t k = 0; k < names.size(); ++k) rows[i][names[k]] = cells.at(k);
  }
  return rows;
}

inline std::vector<CsvRow> ReferenceRows(const std::string& name) {
  return ParseCsv(Contents(FRG_SOURCE_DIR "/tests/data/" + name));
}

// The critical temperatures that `reproduce` draws beside ours.
inline std::vector<CsvRow> PublishedRows() {
  return ParseCsv(Contents(FRG_SOURCE_DIR "/client/plot/published.csv"));
}

inline double Number(const CsvRow& row, const std::string& name) { return std::stod(row.at(name)); }

// Waits for a condition. The limit only keeps a broken test from hanging.
template <typename Condition>
bool Eventually(const Condition& holds) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::minutes(20);
  while (!holds()) {
    if (std::chrono::steady_clock::now() > limit) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

template <typename A, typename B>
double RelativeError(const A& values, const B& truth) {
  double error = 0;
  double norm = 0;
  for (size_t i = 0; i < truth.size(); ++i) {
    error += (values.at(i) - truth[i]) * (values.at(i) - truth[i]);
    norm += truth[i] * truth[i];
  }
  return std::sqrt(error / norm);
}

inline std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

}  // namespace frg
