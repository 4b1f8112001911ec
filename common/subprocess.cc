#include "common/subprocess.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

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

}  // namespace

absl::StatusOr<std::string> RunCommand(const std::vector<std::string>& command,
                                       const std::stop_token& stop, const std::string& input) {
  // Files in memory cannot fill up and block the program, as pipes would.
  const int in = memfd_create("in", MFD_CLOEXEC);
  const int out = memfd_create("out", MFD_CLOEXEC);
  const int err = memfd_create("err", MFD_CLOEXEC);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const absl::Cleanup tidy = [&] {
    posix_spawn_file_actions_destroy(&actions);
    for (int file : {in, out, err}) close(file);
  };
  if (pwrite(in, input.data(), input.size(), 0) != std::ssize(input)) {
    return absl::ErrnoToStatus(errno, "cannot run " + command[0]);
  }
  posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  if (error != 0) return absl::ErrnoToStatus(error, "cannot run " + command[0]);
  {
    // The child stays unreaped while it may be killed, so its id cannot pass to another process.
    const std::stop_callback kill_child(stop, [child] { kill(child, SIGKILL); });
    for (siginfo_t info; waitid(P_PID, child, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR;) {
    }
  }
  int status = -1;
  waitpid(child, &status, 0);
  if (status == 0) return Drain(out);
  return absl::AbortedError(
      absl::StrCat(command[0], " failed: ", absl::StripAsciiWhitespace(Drain(err))));
}

}  // namespace frg
