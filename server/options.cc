#include "server/options.h"

#include <tbb/info.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/connection.h"
#include "server/jobs/crash_log.h"

namespace frg {
namespace {

// What control groups leave to this process, as on login nodes, in containers and in Slurm jobs.
// Infinite where there is no limit.
struct CgroupLimits {
  double memory_bytes = INFINITY;
  double cores = INFINITY;
};

// No limit is a missing file, "max" or -1.
double LimitIn(const std::filesystem::path& file) {
  double limit = 0;
  return std::ifstream(file) >> limit && limit > 0 ? limit : INFINITY;
}

double CoresIn(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : INFINITY;
}

void TightenBy(const std::filesystem::path& group, CgroupLimits& limits) {
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    limits.memory_bytes = std::min(limits.memory_bytes, LimitIn(group / name));
  }
  limits.cores = std::min(limits.cores, CoresIn(group));
}

// The tightest limits of the process's groups and their ancestors, in version 1 or 2.
CgroupLimits ReadCgroupLimits() {
  CgroupLimits limits;
  std::ifstream memberships("/proc/self/cgroup");
  // A line is NUMBER:CONTROLLERS:PATH, and version 2 names no controllers.
  for (std::string line; std::getline(memberships, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    // A container may see its own group at the top, and nothing under the path.
    std::filesystem::path group = std::filesystem::path("/sys/fs/cgroup") / fields[1];
    TightenBy(group, limits);
    for (const auto& name : std::filesystem::path(fields[2]).relative_path()) {
      TightenBy(group /= name, limits);
    }
  }
  return limits;
}

// Says why frgd could not follow an array that is submitted with this option, if so.
std::string CheckSbatchOption(const std::string& option) {
  const std::string name = option.substr(0, option.find('='));
  if (name.starts_with("-M") || name == "--cluster" || name == "--clusters") {
    return "must not name another cluster; set SLURM_CLUSTERS";
  }
  if (name == "-W" || name == "--wait" || name == "--test-only") {
    return "must not be " + name + ", since sbatch has to submit and return";
  }
  return "";
}

void DeclareSlurm(CLI::App& app, SlurmOptions& slurm) {
  app.add_option("--partition", slurm.partition, "For sbatch");
  app.add_option("--account", slurm.account, "For sbatch");
  app.add_option("--sbatch", slurm.sbatch_options, "A further option, as in --sbatch=--qos=long")
      ->take_all()
      ->check(CheckSbatchOption);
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
  app.add_option("--command-seconds", slurm.command_seconds, "Time limit of Slurm's commands")
      ->check(CLI::Range(0.1, 3600.0))
      ->capture_default_str();
  app.add_option("--worker", slurm.worker, "frg-worker as the nodes see it (default: beside frgd)")
      ->transform([](const std::string& path) { return std::filesystem::absolute(path).string(); });
}

template <typename Bytes>
void DeclareSize(CLI::App& app, const std::string& name, Bytes& bytes, double least_megabytes,
                 const std::string& description) {
  const std::map<std::string, double> megabytes = {
      {"KB", 0x1p-10},  {"MB", 1},  {"GB", 0x1p10},  {"TB", 0x1p20},
      {"K", 0x1p-10},   {"M", 1},   {"G", 0x1p10},   {"T", 0x1p20},
      {"KiB", 0x1p-10}, {"MiB", 1}, {"GiB", 0x1p10}, {"TiB", 0x1p20}};
  const auto set = [&bytes, name, least_megabytes](double size) {
    if (!(size >= least_megabytes && size < 0x1p40)) {
      throw CLI::ValidationError(name, absl::StrCat("must be a size from ", least_megabytes, "MB"));
    }
    bytes = static_cast<Bytes>(size * 0x1p20);
  };
  using Units = CLI::AsNumberWithUnit;
  app.add_option_function<double>(name, set, description)
      ->transform(Units(megabytes, Units::Options(Units::UNIT_REQUIRED | Units::CASE_INSENSITIVE)))
      ->option_text("SIZE");
}

}  // namespace

void DaemonOptions::Declare(CLI::App& app) {
  engine.home = DefaultHome();
  // A path such as ../home must not go on leading through the working folder.
  if (engine.home.is_relative()) {
    engine.home = std::filesystem::weakly_canonical(std::filesystem::absolute(engine.home));
  }
  const CgroupLimits limits = ReadCgroupLimits();
  const double cores = std::min(tbb::info::default_concurrency(), kMaxThreads);
  engine.threads = static_cast<int>(std::ceil(std::min(cores, limits.cores)));
  const auto memory = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  engine.memory_bytes = static_cast<size_t>(std::min(memory, limits.memory_bytes) / 2);
  slurm.spool = engine.home / "slurm";
  slurm.worker = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "frg-worker";

  app.option_defaults()->take_last();  // so that a container's own options can be overridden
  app.add_option("--port", port, "TCP port; 0 takes a free one")
      ->check(CLI::Range(0, 65535))
      ->capture_default_str();
  app.add_option("--listen", listen, "Address to listen on; 0.0.0.0 admits other machines")
      ->transform([](const std::string& address) {
        return absl::StrReplaceAll(address, {{"[", ""}, {"]", ""}});  // as in [::1]
      })
      ->capture_default_str();
  app.add_option("--advertise", advertise,
                 "Host name for the connection file (default: follows --listen)");
  app.add_option("--threads", engine.threads,
                 "Threads that compute (default: all cores that frgd may use)")
      ->check(CLI::Range(1, kMaxThreads));
  DeclareSize(app, "--memory", engine.memory_bytes, 10,
              "Budget for jobs, such as 1.5GB (default: half the memory that frgd may use)");
  DeclareSize(app, "--cache-size", engine.cache_bytes, 0,
              "Limit on stored vertices that can be recomputed (default: 20GB)");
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
