// start and stop.
#include <fcntl.h>
#include <google/protobuf/struct.pb.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/strip.h"
#include "client/context.h"
#include "client/interrupt.h"
#include "common/atomic_file.h"
#include "common/status.h"
#include "common/subprocess.h"

namespace frg {
namespace {

namespace fs = std::filesystem;

struct StartOptions {
  std::vector<std::string> for_daemon;
};

// Empty if no daemon answers.
std::optional<pb::DaemonStatus> StatusIfRunning(const fs::path& connection_file) {
  try {
    return Daemon(connection_file, Interrupt()).Ask(&Daemon::Stub::GetStatus, {});
  } catch (const StatusError& error) {
    if (!absl::IsUnavailable(error.status())) throw;
    return std::nullopt;
  }
}

void Pause() {
  if (Interrupt().stop_requested()) throw StatusError(absl::CancelledError("interrupted"));
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

// Whether a daemon holds the lock on this FRG_HOME.
bool IsInUse(const fs::path& home) { return IsLocked(home / "lock"); }

// The daemon leaves our working folder itself, once it has resolved the paths that it was given.
pid_t SpawnDaemon(const std::vector<std::string>& options, const fs::path& log) {
  const fs::path beside = fs::read_symlink("/proc/self/exe").parent_path() / "frgd";
  std::vector<std::string> words = {fs::exists(beside) ? beside.string() : "frgd", "--port", "0"};
  words.insert(words.end(), options.begin(), options.end());
  const int in = open("/dev/null", O_RDONLY | O_CLOEXEC);
  const int out = open(log.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  const absl::StatusOr<pid_t> child = Spawn(words, {in, out, out}, environ);
  for (int file : {in, out}) close(file);
  if (child.ok()) return *child;
  throw StatusError(absl::FailedPreconditionError(
      absl::StrCat(child.status().message(), "; it must be beside frgctl or on the PATH")));
}

pb::DaemonStatus Launch(const std::vector<std::string>& options, const fs::path& log) {
  const auto start_of_output = static_cast<std::streamoff>(fs::file_size(log));
  const pid_t child = SpawnDaemon(options, log);
  while (waitpid(child, nullptr, WNOHANG) == 0) {
    if (const auto status = StatusIfRunning(ConnectionFile(log.parent_path()))) return *status;
    Pause();
  }
  std::ifstream output(log);
  output.seekg(start_of_output);
  std::string last = "it gave no reason";
  for (std::string line; std::getline(output, line);)
    last = std::string(absl::StripPrefix(line, "frgd: "));
  throw StatusError(absl::FailedPreconditionError("frgd did not start: " + last));
}

void Start(Context& context, StartOptions& options) {
  const fs::path home = DefaultHome();
  const fs::path log = home / "frgd.log";
  bool started = false;
  std::optional<pb::DaemonStatus> status = StatusIfRunning(context.connection_file());
  if (!status) {
    if (fs::absolute(context.connection_file()).lexically_normal() !=
        fs::absolute(ConnectionFile(home)).lexically_normal()) {
      Refuse("start takes its folder from FRG_HOME, and not from --connect");
    }
    umask(0077);
    std::error_code reported_below;
    fs::create_directories(home, reported_below);
    const int file = open(log.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0) {
      Refuse("FRG_HOME is ", home.string(), ", but must be a folder that you ", "can write to (",
             std::strerror(errno), ")");
    }
    const absl::Cleanup unlock = [&] { close(file); };
    // Of several commands at once, the first starts the daemon and the others find it.
    flock(file, LOCK_EX);
    status = StatusIfRunning(context.connection_file());
    started = !status;
    if (started) status = Launch(options.for_daemon, log);
  }
  if (!started && !options.for_daemon.empty()) {
    std::cerr << "frgctl: the running daemon keeps its options; `frgctl stop` ends it\n";
  }
  google::protobuf::Struct result;
  (*result.mutable_fields())["started"].set_bool_value(started);
  (*result.mutable_fields())["process_id"].set_number_value(status->process_id());
  context.Output(result, [&] {
    if (started) {
      std::cout << "Started frgd, with its data and its log in " << home.string() << ".\n";
    } else {
      std::cout << "frgd is running already.\n";
    }
  });
}

void Stop(Context& context, google::protobuf::Empty& request) {
  const fs::path home = context.connection_file().parent_path();
  const std::optional<pb::DaemonStatus> status = StatusIfRunning(context.connection_file());
  if (status) {
    try {
      context.daemon().Ask(&Daemon::Stub::Shutdown, request);
    } catch (const StatusError& error) {
      if (!absl::IsUnavailable(error.status())) throw;  // it may be gone before its answer
    }
    // It ends within two seconds, and only then is FRG_HOME free for the next one.
    const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    while (IsInUse(home) && std::chrono::steady_clock::now() < give_up) Pause();
  } else if (IsInUse(home)) {
    throw StatusError(absl::UnavailableError(absl::StrCat(
        "a daemon is using ", home.string(), ", but does not answer here; it may be starting, or ",
        "run on another machine")));
  }
  google::protobuf::Struct result;
  (*result.mutable_fields())["stopped"].set_bool_value(status.has_value());
  context.Output(result, [&] {
    std::cout << (status ? "Stopped frgd." : "No daemon answers, so none was stopped.");
    if (status && status->flows().pending() > 0) {
      std::cout << " Its pending flows go on at the next start.";
    }
    std::cout << "\n";
  });
}

}  // namespace

void AddDaemonCommands(CLI::App& app, Context& context) {
  const auto [start, options] =
      context.Command(app, "start", "Start frgd in the background, unless it is running",
                      "start --threads 4", Start);
  // frgd checks the values.
  for (const auto& [name, description] :
       {std::pair{"--threads", "Threads that compute (default: all cores)"},
        {"--memory", "Budget for jobs, such as 1.5GB (default: half the memory)"},
        {"--cache-size", "Limit on stored vertices (default: 20GB)"},
        {"--port", "TCP port (default: a free one)"}}) {
    const auto pass_on = [&words = options->for_daemon, option = name](const std::string& value) {
      words.insert(words.end(), {option, value});
    };
    start->add_option_function<std::string>(name, pass_on, description)->type_name("VALUE");
  }
  const auto pass_all = [&words = options->for_daemon](const std::vector<std::string>& more) {
    words.insert(words.end(), more.begin(), more.end());
  };
  start->add_option_function<std::vector<std::string>>("OPTIONS", pass_all,
                                                       "After --, any other options of frgd");

  context.Command(app, "stop", "Stop the daemon; pending jobs go on at its next start", "stop",
                  Stop);
}

}  // namespace frg
