// The real frgd and frgctl, as child processes.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "client/daemon.h"
#include "tests/support/scratch.h"

namespace frg {

using Arguments = std::vector<std::string>;

// Splits at spaces.
Arguments Words(const std::string& text);

struct Exit {
  int status;  // 128 + the signal, if one ended it
  std::string out, err;
};

// Killed on destruction, and when the thread that started it ends.
class Process {
 public:
  explicit Process(const Arguments& command, const Arguments& environment = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  bool running();
  std::string err() const { return Contents(files_ / "err"); }
  void Signal(int signal);
  Exit Wait();

 private:
  void Reap(int options);

  Scratch files_;
  pid_t pid_;
  std::optional<int> status_;
};

void ParseJson(const Exit& exit, google::protobuf::Message& message);

// An FRG_HOME, and the programs that use it.
class Lab {
 public:
  // Starts frgd on a free port and waits until it listens.
  void Start(const Arguments& options = {}, const Arguments& environment = {});
  Exit Stop(int signal = SIGTERM);
  Process& frgd() { return *frgd_; }

  Process Launch(const std::string& program, Arguments arguments) const;
  Exit Run(const Arguments& arguments) const { return Launch("frgctl", arguments).Wait(); }
  Exit Run(const std::string& words) const { return Run(Words(words)); }

  // Runs frgctl with --json. Throws unless it succeeds.
  template <typename Message>
  Message Json(const std::string& words) const {
    Message message;
    ParseJson(Run(words + " --json"), message);
    return message;
  }

  Daemon Connect() const { return Daemon(ConnectionFile(home())); }
  std::string home() const { return files / "home"; }

  Scratch files;
  std::string programs;  // the folder of frgd, below that of the others

 private:
  std::optional<Process> frgd_;
};

}  // namespace frg
