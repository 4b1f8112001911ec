#include "common/subprocess.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <future>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "common/status.h"

namespace frg {
namespace {

std::string Drain(int file) {
  std::string text(lseek(file, 0, SEEK_END), '\0');
  text.resize(std::max<ssize_t>(0, pread(file, text.data(), text.size(), 0)));
  return text;
}

std::vector<char*> InheritedVariables(const CommandOptions& options) {
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    if (options.inherits(text.substr(0, text.find('=')))) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  return variables;
}

// Says whether the child ended within its time limit. It stays unreaped while it may be killed, so
// its id cannot pass to another process.
bool AwaitEnd(pid_t child, const CommandOptions& options) {
  const auto kill_group = [child] { kill(-child, SIGKILL); };
  const std::stop_callback on_stop(options.stop, kill_group);
  const std::future<void> end = std::async(std::launch::async, [child] {
    for (siginfo_t info; waitid(P_PID, child, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR;) {
    }
  });
  const bool in_time =
      !options.time_limit || end.wait_for(*options.time_limit) == std::future_status::ready;
  if (!in_time) kill_group();
  end.wait();
  return in_time;
}

}  // namespace

absl::StatusOr<pid_t> Spawn(const std::vector<std::string>& command,
                            const std::array<int, 3>& streams, char* const* environment) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const absl::Cleanup tidy = [&] {
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
  };
  for (int target = 0; int file : streams)
    posix_spawn_file_actions_adddup2(&actions, file, target++);
  // posix_spawn_file_actions_addclosefrom_np would need glibc 2.34, which conda-forge lacks.
  std::error_code unlisted;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", unlisted)) {
    const int file = std::stoi(entry.path().filename());
    if (file > STDERR_FILENO) posix_spawn_file_actions_addclose(&actions, file);
  }
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, &attributes, arguments.data(), environment);
  if (error != 0) return absl::ErrnoToStatus(error, "cannot run " + command[0]);
  return child;
}

absl::StatusOr<std::string> RunCommand(const std::vector<std::string>& command,
                                       const CommandOptions& options) {
  // Files in memory cannot fill up and block the program, as pipes would.
  const int in = memfd_create("in", MFD_CLOEXEC);
  const int out = memfd_create("out", MFD_CLOEXEC);
  const int err = memfd_create("err", MFD_CLOEXEC);
  const absl::Cleanup tidy = [&] {
    for (int file : {in, out, err}) close(file);
  };
  if (pwrite(in, options.input.data(), options.input.size(), 0) != std::ssize(options.input)) {
    return absl::ErrnoToStatus(errno, "cannot run " + command[0]);
  }
  FRG_ASSIGN_OR_RETURN(const pid_t child,
                       Spawn(command, {in, out, err}, InheritedVariables(options).data()));
  const bool in_time = AwaitEnd(child, options);
  int status = -1;
  waitpid(child, &status, 0);
  if (status == 0) return Drain(out);
  if (!in_time) {
    return absl::DeadlineExceededError(
        absl::StrCat(command[0], " did not end within ", options.time_limit->count(), " s"));
  }
  if (WIFSIGNALED(status)) {
    return absl::CancelledError(
        absl::StrCat(command[0], " was ended by signal ", WTERMSIG(status)));
  }
  return absl::AbortedError(
      absl::StrCat(command[0], " failed: ", absl::StripAsciiWhitespace(Drain(err))));
}

}  // namespace frg
