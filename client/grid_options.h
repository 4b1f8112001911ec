// The options that name parameters: --tprime, --u and the rest.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/messages.h"

namespace frg {

class GridOptions {
 public:
  // For one point; or, if `many`, with lists, ranges, --from and --sample.
  void Declare(CLI::App& command, bool many);

  // --set, for the inputs of imported flows.
  void DeclareInputs(CLI::App& command);

  pb::Parameters Point() const;
  google::protobuf::Map<std::string, double> Inputs() const;
  // Axes come in the order in which they were typed.
  pb::Grid Grid();

  // The size of that grid, unless it was given as a single point.
  std::optional<size_t> ManyPoints() const;

  // Runs `call`. An error about "point N" of that grid gets its line, if it came from a file.
  void NamingLines(const std::function<void()>& call) const;

 private:
  absl::Status Locate(const absl::Status& status) const;

  CLI::App* command_ = nullptr;
  std::map<const CLI::Option*, std::string> parameters_;
  std::vector<std::string> inputs_;
  std::string file_;
  int sample_ = 0;
  uint32_t seed_ = 0;
  std::vector<int> lines_;
  size_t points_per_line_ = 1;
  bool many_ = false;
};

}  // namespace frg
