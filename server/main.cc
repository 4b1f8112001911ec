// frgd: the daemon.
#include <fcntl.h>
#include <malloc.h>
#include <semaphore.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "common/atomic_file.h"
#include "common/connection.h"
#include "common/program.h"
#include "server/jobs/crash_log.h"
#include "server/options.h"
#include "server/rpc/server.h"
#include "server/slurm/slurm_executor.h"
#include "server/surrogate/surrogate.h"

namespace frg {
namespace {

// The lock lasts as long as the process. It is on a file of its own, because closing any descriptor
// of the database would drop SQLite's locks.
absl::Status LockHome(const std::filesystem::path& home) {
  std::error_code error;
  std::filesystem::create_directories(home, error);
  const int file = open((home / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) {
    return Invalid("FRG_HOME is ", home.string(), ", but must be a folder that you can write to (",
                   error ? error.message() : std::strerror(errno), ")");
  }
  if (flock(file, LOCK_EX | LOCK_NB) == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(
      errno == EWOULDBLOCK
          ? absl::StrCat("another frgd is using FRG_HOME ", home.string(),
                         "; use that daemon, stop it, or set another FRG_HOME")
          : absl::StrCat("cannot lock FRG_HOME ", home.string(), ": ", std::strerror(errno)));
}

pb::Connection Describe(const DaemonOptions& options, int port, const Credentials& credentials) {
  std::array<char, 256> machine{};
  gethostname(machine.data(), machine.size() - 1);
  const bool everywhere = options.listen == "0.0.0.0" || options.listen == "::";
  pb::Connection connection;
  connection.set_host(!options.advertise.empty() ? options.advertise
                      : everywhere               ? machine.data()
                                                 : options.listen);
  connection.set_port(port);
  connection.set_token(credentials.token);
  connection.set_certificate(credentials.certificate);
  connection.set_server_name(credentials.server_name);
  connection.set_machine(machine.data());
  return connection;
}

absl::Status Serve(DaemonOptions options) {
  for (int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  umask(0077);
  // Left to itself, the allocator keeps up to 64 MiB of freed memory for each thread.
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  spdlog::set_default_logger(spdlog::stderr_logger_mt("frgd"));

  const std::filesystem::path& home = options.engine.home;
  FRG_RETURN_IF_ERROR(LockHome(home));
  FRG_ASSIGN_OR_RETURN(const Credentials credentials, LoadCredentials(home, options.tls));
  // No relative path is left, and staying would keep the caller's folder from being unmounted.
  std::filesystem::current_path(home);
  ReportCrashesTo(Engine::CrashReport(home));
  // A handler and not sigwait: libraries start threads before main, and those block no signal.
  static sem_t stop_signal;
  sem_init(&stop_signal, 0, 0);
  for (int signal : {SIGTERM, SIGINT}) std::signal(signal, [](int) { sem_post(&stop_signal); });
  UseOneTorchThread();
  const bool on_slurm = options.executor == "slurm";
  if (on_slurm) {
    options.engine.is_remote = [least = options.slurm.local_seconds](const Problem& problem) {
      return problem.Seconds() >= least;
    };
  }
  auto started = Engine::Start(options.engine, [] {
    int signals = 0;
    sem_getvalue(&stop_signal, &signals);
    return signals > 0 ? absl::CancelledError("stopped") : absl::OkStatus();
  });
  if (absl::IsCancelled(started.status())) return absl::OkStatus();
  FRG_ASSIGN_OR_RETURN(const auto engine, std::move(started));
  std::optional<SlurmExecutor> slurm;
  if (on_slurm) slurm.emplace(*engine, options.slurm);
  const std::unique_ptr<Service> service = NewService(*engine);
  FRG_ASSIGN_OR_RETURN(const Listener listener,
                       Listen(options.listen, options.port, credentials, *service));
  const int port = listener.doorway->port();
  const std::string connection = ToJson(Describe(options, port, credentials)) + "\n";
  FRG_RETURN_IF_ERROR(
      engine->WithSpareRoom([&] { return WriteWholeFile(ConnectionFile(home), connection); }));
  spdlog::info("listening on {} with {} threads; FRG_HOME is {}", HostAndPort(options.listen, port),
               options.engine.threads, home.string());

  while (sem_wait(&stop_signal) != 0) {
  }
  spdlog::info("stopping; pending jobs go on at the next start");
  // Every commit is atomic, so whatever still runs after this long is simply cut off.
  std::thread([] {
    std::this_thread::sleep_for(std::chrono::milliseconds(1500));
    _exit(0);
  }).detach();
  service->Stop();
  listener.server->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(100));
  return absl::OkStatus();
}

}  // namespace
}  // namespace frg

int main(int argc, char** argv) {
  frg::DaemonOptions options;
  return frg::RunProgram("frgd", "Runs and stores fRG flows.", argc, argv,
                         [&](CLI::App& app, bool /*again*/) {
                           options.Declare(app);
                           app.callback([&] { frg::OrThrow(frg::Serve(options)); });
                         });
}
