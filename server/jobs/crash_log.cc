#include "server/jobs/crash_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "absl/debugging/failure_signal_handler.h"

namespace frg {
namespace {

// Each thread may hold a running and a paused flow.
std::array<std::atomic<int64_t>, 2 * kMaxThreads + 1> running_jobs;
const char* report_path = nullptr;

// Runs in the signal handler.
void WriteReport(const char* /*line of the stack trace*/) {
  static std::atomic_flag written;
  if (written.test_and_set()) return;
  const int file = open(report_path, O_WRONLY | O_CREAT | O_TRUNC | O_SYNC, 0600);
  for (const auto& slot : running_jobs) {
    const int64_t job = slot;
    if (job != 0 && write(file, &job, sizeof job) < 0) break;
  }
  close(file);
}

}  // namespace

void ReportCrashesTo(const std::filesystem::path& report) {
  static const auto* const path = new std::filesystem::path(report);
  report_path = path->c_str();
  absl::FailureSignalHandlerOptions options;
  options.writerfn = WriteReport;
  absl::InstallFailureSignalHandler(options);
}

std::vector<int64_t> TakeCrashReport(const std::filesystem::path& report) {
  std::vector<int64_t> jobs;
  std::ifstream in(report, std::ios::binary);
  for (int64_t job = 0; in.read(reinterpret_cast<char*>(&job), sizeof job);) jobs.push_back(job);
  unlink(report.c_str());
  return jobs;
}

RunningMark::RunningMark(int64_t job) : slot_(running_jobs.data()) {
  for (int64_t empty = 0; !slot_->compare_exchange_strong(empty, job); empty = 0) ++slot_;
}

}  // namespace frg
