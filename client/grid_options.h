// The options that name parameters: --tprime, --u and the rest.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/daemon.h"

namespace frg {

// Gives the commands that take parameters an option for each one that they lack.
void AddOptionsOfSolvers(CLI::App& app, const pb::ListSolversResponse& solvers);

class GridOptions {
 public:
  // For one point; or, if `many`, with lists, ranges, --from and --sample.
  void Declare(CLI::App& command, bool many);
  // For a box: values, and ranges without a count.
  void DeclareBox(CLI::App& command);
  // Only those that the bands depend on.
  void DeclareBands(CLI::App& command);

  // The same without --system.
  void DeclareLevel(CLI::App& command);

  // --system, --solver, --set, --mesh and --range.
  void DeclareSystem(CLI::App& command);
  // The same without the first two, for a model, which knows its own.
  void DeclareForModel(CLI::App& command);
  // Lets a file have columns for the model's own parameters.
  void TakeNamesOf(Daemon& daemon, const std::string& model);
  // Sends that system to the daemon, if there is one. Call it before Point or Grid.
  void DefineSystem(Daemon& daemon);
  bool has_system() const { return !system_argument_.empty(); }

  // --set, for the inputs of imported flows.
  void DeclareInputs(CLI::App& command);

  pb::Parameters Point() const;
  google::protobuf::Map<std::string, double> Inputs() const;
  // Absent if no parameter is given.
  std::optional<pb::Box> Box() const;
  // Axes come in the order in which they were typed.
  pb::Grid Grid();

  // The size of that grid, unless it was given as a single point.
  std::optional<size_t> ManyPoints() const;

  // Runs `call`. An error about "point N" of that grid gets its line, if it came from a file.
  void NamingLines(const std::function<void()>& call) const;

 private:
  void DeclareOptions(CLI::App& command, const std::vector<std::string>& names,
                      const std::string& group);
  void DeclareParameters(CLI::App& command, const std::string& group);
  void DeclareSettings(CLI::App& command, const std::string& group);
  // Each parameter's name with its text, in the order in which they were typed.
  std::vector<std::pair<std::string, std::string>> Given() const;
  pb::Parameters Base() const;
  absl::Status Locate(const absl::Status& status) const;

  CLI::App* command_ = nullptr;
  std::vector<std::string> inputs_, settings_;
  const CLI::Option* set_ = nullptr;
  std::string system_argument_, solver_argument_;
  std::optional<pb::SystemInfo> system_;
  pb::Solver columns_;  // for a file: the solver, with the system's parameters among its own
  std::string file_;
  int sample_ = 0;
  uint32_t seed_ = 0;
  std::vector<int> lines_;
  size_t points_per_line_ = 1;
  bool many_ = false;
};

}  // namespace frg
