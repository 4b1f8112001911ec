#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace frg {

// A file that appears under its name only once it is complete and on disk. Until Commit it is a
// hidden ".NAME.partial-PID" beside it, which the destructor removes. It follows symbolic links,
// and is no more widely readable than the file that it replaces.
class AtomicFile {
 public:
  // Throws StatusError unless `path` is a regular file, or a new one, that may be written.
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  const std::filesystem::path& path() const { return path_; }
  // Where links lead.
  const std::filesystem::path& target() const { return target_; }
  // Where to write.
  const std::filesystem::path& partial() const { return partial_; }

  // Lets the disk start on what has been written, so that Commit has less to wait for.
  void StartSync() const;
  absl::Status Commit() const;

  // The error for a write that has just failed and set errno.
  absl::Status WriteError() const;

 private:
  std::filesystem::path path_, target_, partial_;
};

// Whether someone holds an exclusive flock on it.
bool IsLocked(const std::filesystem::path& path);

absl::Status WriteWholeFile(const std::filesystem::path& path, std::string_view content);
absl::StatusOr<std::string> ReadWholeFile(const std::filesystem::path& path,
                                          size_t max_bytes = 1 << 20);

}  // namespace frg
