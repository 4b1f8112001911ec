#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "common/messages.h"

namespace frg {

// One line on standard error that is rewritten in place, and only on a terminal.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { Clear(); }

  void Clear();

  // Null means that the daemon is away.
  void Show(const pb::Job* job);
  // With the time left at the pace since the first call.
  void ShowBar(double done, double total, const std::string& text);

 private:
  void Print(const std::string& text);

  std::chrono::steady_clock::time_point start_;
  std::optional<double> done_at_start_;
  std::string notice_;
  bool printed_ = false;
};

}  // namespace frg
