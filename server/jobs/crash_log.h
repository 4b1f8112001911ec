// Tells the next start which jobs were running when the daemon crashed.
//
// The report is written from the handler of the fault signals (SEGV, BUS, ILL, FPE, ABRT). SIGKILL,
// the out-of-memory killer and a power cut leave none, so they are never held against a job.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <vector>

namespace frg {

inline constexpr int kMaxThreads = 1024;

// A job that crashes the daemon this often while running alone is failed.
inline constexpr int kMaxCrashes = 3;

// Also prints a stack trace. Call it once.
void ReportCrashesTo(const std::filesystem::path& report);

// The jobs in the report, which is then removed.
std::vector<int64_t> TakeCrashReport(const std::filesystem::path& report);

// While it lives, `job` goes into the report.
class RunningMark {
 public:
  explicit RunningMark(int64_t job);
  RunningMark(const RunningMark&) = delete;
  RunningMark& operator=(const RunningMark&) = delete;
  ~RunningMark() { slot_->store(0); }

 private:
  std::atomic<int64_t>* slot_;
};

}  // namespace frg
