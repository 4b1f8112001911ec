// What every command of frgctl has: the daemon, the output's form, and waiting.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <optional>
#include <string>

#include "client/daemon.h"

namespace frg {

class Context {
 public:
  // Declares --json and --connect.
  explicit Context(CLI::App& app);

  // Adds a command whose options live in an Options, and whose work is `run`.
  template <typename Options>
  std::pair<CLI::App*, Options*> Command(CLI::App& parent, const std::string& name,
                                         const std::string& description, const std::string& example,
                                         void (*run)(Context&, Options&)) {
    const auto options = std::make_shared<Options>();
    return {Declare(parent, name, description, example, [=, this] { run(*this, *options); }),
            options.get()};
  }

  // Connects on first use.
  Daemon& daemon();
  const std::filesystem::path& connection_file() const { return connection_file_; }

  // Prints `message` for --json, and otherwise calls `print`.
  void Output(const google::protobuf::Message& message, const std::function<void()>& print) const;
  bool json() const { return json_; }

  // Shows progress until the job has ended.
  pb::Job Wait(const pb::Job& job);

 private:
  static CLI::App* Declare(CLI::App& parent, const std::string& name,
                           const std::string& description, const std::string& example,
                           const std::function<void()>& run);

  bool json_ = false;
  std::filesystem::path connection_file_ = ConnectionFile(DefaultHome());
  std::optional<Daemon> daemon_;
};

// Refuses text that is not UTF-8, which the API cannot carry.
CLI::Validator Utf8();

// An option or argument that sets the request's field of the same name.
CLI::Option* AddField(CLI::App& command, google::protobuf::Message& request,
                      const std::string& option, const std::string& description);

void AddCsv(CLI::App& command, bool& csv);

// Throws Aborted for a job that failed or was cancelled.
void RequireSuccess(const pb::Job& job);

// Each file of commands in commands/ has one of these, and so has plot/.
void AddDaemonCommands(CLI::App& app, Context& context);
void AddJobCommands(CLI::App& app, Context& context);
void AddOrderCommand(CLI::App& app, Context& context);
void AddSystemCommands(CLI::App& app, Context& context);
void AddListCommands(CLI::App& app, Context& context);
void AddDataCommands(CLI::App& app, Context& context);
void AddImportCommand(CLI::App& app, Context& context);
void AddDmdCommand(CLI::App& app, Context& context);
void AddModelCommands(CLI::App& app, Context& context);
void AddPlotCommands(CLI::App& app, Context& context);

}  // namespace frg
