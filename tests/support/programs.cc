#include "tests/support/programs.h"

#include <fcntl.h>
#include <google/protobuf/util/json_util.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace frg {
namespace {

std::vector<char*> Pointers(const Arguments& texts) {
  std::vector<char*> pointers;
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Arguments Words(const std::string& text) { return absl::StrSplit(text, ' ', absl::SkipEmpty()); }

Process::Process(const Arguments& command, const Arguments& environment) {
  Arguments whole = {"env"};
  whole.insert(whole.end(), environment.begin(), environment.end());
  whole.insert(whole.end(), command.begin(), command.end());
  const std::vector<char*> pointers = Pointers(whole);
  const int out = open((files_ / "out").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  const int err = open((files_ / "err").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  pid_ =
      static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));  // fork without gRPC's handlers
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    execv("/usr/bin/env", pointers.data());
    _exit(127);
  }
  close(out);
  close(err);
}

Process::~Process() {
  Signal(SIGKILL);
  Reap(0);
}

void Process::Reap(int options) {
  int status = 0;
  if (status_ || waitpid(pid_, &status, options) != pid_) return;
  status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool Process::running() {
  Reap(WNOHANG);
  return !status_;
}

void Process::Signal(int signal) {
  if (running()) kill(pid_, signal);
}

Exit Process::Wait() {
  Reap(0);
  return {status_.value_or(-1), Contents(files_ / "out"), err()};
}

void ParseJson(const Exit& exit, google::protobuf::Message& message) {
  if (exit.status != 0 || !google::protobuf::util::JsonStringToMessage(exit.out, &message).ok()) {
    throw std::runtime_error("exit status " + std::to_string(exit.status) + ": " + exit.err +
                             exit.out);
  }
}

void Lab::Start(const Arguments& options, const Arguments& environment) {
  Arguments command = {FRG_BIN_DIR "/" + programs + "frgd", "--port", "0"};
  command.insert(command.end(), options.begin(), options.end());
  Arguments variables = environment;
  variables.push_back("FRG_HOME=" + home());
  frgd_.emplace(command, variables);
  while (!absl::StrContains(frgd_->err(), "listening on")) {
    if (!frgd_->running()) throw std::runtime_error("frgd did not start: " + frgd_->err());
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

Exit Lab::Stop(int signal) {
  frgd_->Signal(signal);
  return frgd_->Wait();
}

Process Lab::Launch(const std::string& program, Arguments arguments) const {
  arguments.insert(arguments.begin(), FRG_BIN_DIR "/" + program);
  return Process(arguments, {"-C", files.path(), "FRG_HOME=" + home()});
}

}  // namespace frg
