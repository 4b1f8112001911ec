#include "client/plot/gnuplot.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <memory>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "common/status.h"

namespace frg::plot {
namespace {

// A nameless file. Unlike a pipe it never blocks either side.
class Spool {
 public:
  explicit Spool(const std::string& content = "") {
    if (!file_ || std::fwrite(content.data(), 1, content.size(), file_.get()) != content.size() ||
        std::fseek(file_.get(), 0, SEEK_SET) != 0) {
      throw StatusError(absl::ErrnoToStatus(errno, "cannot write a temporary file for gnuplot"));
    }
  }

  int descriptor() const { return fileno(file_.get()); }

  std::string Content() const {
    std::string content;
    std::array<char, 1 << 14> piece{};
    while (true) {
      const ssize_t size = pread(descriptor(), piece.data(), piece.size(), std::ssize(content));
      if (size < 0) throw StatusError(absl::ErrnoToStatus(errno, "cannot read gnuplot's output"));
      if (size == 0) return content;
      content.append(piece.data(), size);
    }
  }

 private:
  std::unique_ptr<FILE, int (*)(FILE*)> file_{std::tmpfile(), std::fclose};
};

pid_t Spawn(const Spool& in, const Spool& out, const Spool& err) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, in.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err.descriptor(), STDERR_FILENO);
  // frgctl blocks Ctrl-C, and the child must not inherit that.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  std::string program = "gnuplot";
  std::string no_startup_file = "--default-settings";
  const std::array<char*, 3> arguments = {program.data(), no_startup_file.data(), nullptr};
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, program.c_str(), &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) {
    throw StatusError(absl::FailedPreconditionError(
        "pictures need gnuplot, which is not on the PATH; install it (on Debian: gnuplot-nox)"));
  }
  if (error != 0) throw StatusError(absl::ErrnoToStatus(error, "cannot start gnuplot"));
  return child;
}

}  // namespace

std::string RunGnuplot(const std::string& script) {
  const Spool in(script);
  const Spool out;
  const Spool err;
  int status = 0;
  if (waitpid(Spawn(in, out, err), &status, 0) >= 0 && status == 0) return out.Content();
  const std::vector<std::string> lines =
      absl::StrSplit(err.Content(), '\n', absl::SkipWhitespace());
  throw StatusError(absl::InternalError(
      absl::StrCat("gnuplot failed: ",
                   lines.empty() ? "it ended early" : absl::StripAsciiWhitespace(lines.back()))));
}

}  // namespace frg::plot
