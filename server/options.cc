#include "server/options.h"

#include <tbb/info.h>
#include <unistd.h>

#include "common/connection.h"
#include "server/jobs/crash_log.h"

namespace frg {
namespace {

void DeclareSlurm(CLI::App& app, SlurmOptions& slurm) {
  app.add_option("--partition", slurm.partition, "For sbatch");
  app.add_option("--account", slurm.account, "For sbatch");
  app.add_option("--sbatch", slurm.sbatch_options, "A further option, as in --sbatch=--qos=long")
      ->take_all()
      ->check([](const std::string& option) {
        return option.starts_with("-M") || option.starts_with("--clusters")
                   ? "must not name another cluster; set SLURM_CLUSTERS"
                   : "";
      });
  app.add_option("--throttle", slurm.throttle, "The most tasks that run at once")
      ->check(CLI::PositiveNumber);
  app.add_option("--local-seconds", slurm.local_seconds,
                 "Flows estimated to be shorter run in frgd")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
  app.add_option("--task-seconds", slurm.task_seconds, "Work to pack into one task")
      ->check(CLI::Range(0.001, 1e6))
      ->capture_default_str();
  app.add_option("--poll-seconds", slurm.poll_seconds, "Time between calls of squeue")
      ->check(CLI::Range(0.1, 3600.0))
      ->capture_default_str();
  app.add_option("--worker", slurm.worker, "frg-worker as the nodes see it (default: beside frgd)")
      ->transform([](const std::string& path) { return std::filesystem::absolute(path).string(); });
}

}  // namespace

void DaemonOptions::Declare(CLI::App& app) {
  engine.home = std::filesystem::absolute(DefaultHome());
  engine.threads = std::min(tbb::info::default_concurrency(), kMaxThreads);
  engine.memory_bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2);
  slurm.spool = engine.home / "slurm";
  slurm.worker = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "frg-worker";

  app.option_defaults()->take_last();  // so that a container's own options can be overridden
  const CLI::AsSizeValue size(/*kb_is_1000=*/false);
  app.add_option("--port", port, "TCP port; 0 takes a free one")
      ->check(CLI::Range(0, 65535))
      ->capture_default_str();
  app.add_option("--listen", listen, "Address to listen on; 0.0.0.0 admits other machines")
      ->capture_default_str();
  app.add_option("--advertise", advertise,
                 "Host name for the connection file (default: follows --listen)");
  app.add_option("--threads", engine.threads, "Threads that compute (default: all cores)")
      ->check(CLI::Range(1, kMaxThreads));
  app.add_option("--memory", engine.memory_bytes,
                 "Budget for jobs, such as 8GB (default: half the machine's memory)")
      ->transform(size)
      ->check([](const std::string& bytes) {
        return std::stod(bytes) < 1e7 ? "must be at least 10MB, with its unit" : "";
      });
  app.add_option("--cache-size", engine.cache_bytes,
                 "Limit on stored vertices that can be recomputed (default: 20GB)")
      ->transform(size);
  auto* certificate =
      app.add_option("--tls-cert", tls.certificate, "The lab's certificate chain, as PEM");
  app.add_option("--tls-key", tls.private_key, "Its key, as PEM")->needs(certificate);
  certificate->needs("--tls-key");
  app.add_option("--executor", executor, "Where large flows run")
      ->check(CLI::IsMember({"local", "slurm"}))
      ->capture_default_str();
  DeclareSlurm(*app.add_option_group("Slurm", "With --executor slurm"), slurm);
  app.footer(
      "Data and the connection file go to $FRG_HOME (default: ~/.local/share/frg).\n"
      "Example: frgd --port 50051 --threads 4");
}

}  // namespace frg
