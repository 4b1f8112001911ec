// The options that name parameters: --tprime, --u and the rest.
#pragma once

#include <CLI/CLI.hpp>
#include <map>
#include <string>
#include <vector>

#include "common/messages.h"

namespace frg {

class GridOptions {
 public:
  // For one point; or, if `many`, with lists, ranges, --from and --sample.
  void Declare(CLI::App& command, bool many);

  pb::Parameters Point() const;
  // Axes come in the order in which they were typed.
  pb::Grid Grid();

  // An error about "point N" of that grid, naming its line if it came from a file.
  absl::Status Locate(const absl::Status& status) const;

 private:
  CLI::App* command_ = nullptr;
  std::map<const CLI::Option*, std::string> parameters_;
  std::string file_;
  int sample_ = 0;
  uint32_t seed_ = 0;
  std::vector<int> lines_;
  size_t points_per_line_ = 1;
};

}  // namespace frg
