#include "common/atomic_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "common/status.h"

namespace frg {
namespace {

// A rename is on disk only once its folder is. A folder that may be written but not read, or whose
// file system has no such sync, leaves nothing more to do.
bool SyncFolderOf(const std::filesystem::path& path) {
  const int folder = open(absolute(path).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return errno == EACCES;
  const absl::Cleanup tidy = [folder] { close(folder); };
  return fsync(folder) == 0 || errno == EINVAL;
}

}  // namespace

AtomicFile::AtomicFile(std::filesystem::path path) : path_(std::move(path)), target_(path_) {
  struct stat old {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (exists ? access(path_.c_str(), W_OK) != 0 : errno != ENOENT) throw StatusError(WriteError());
  if (exists && !S_ISREG(old.st_mode)) {
    Refuse("cannot write ", path_.string(), ": it is not a regular file");
  }
  while (is_symlink(target_)) target_ = target_.parent_path() / read_symlink(target_);
  partial_ =
      target_.parent_path() / absl::StrCat(".", target_.filename().string(), ".partial-", getpid());
  unlink(partial_.c_str());  // left by a killed process with the same number
  const mode_t mode = exists ? old.st_mode & 0666 : 0666;
  const int file = open(partial_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (file < 0) throw StatusError(WriteError());
  close(file);
}

AtomicFile::~AtomicFile() { unlink(partial_.c_str()); }

void AtomicFile::StartSync() const {
  const int file = open(partial_.c_str(), O_WRONLY | O_CLOEXEC);
  sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
  close(file);
}

absl::Status AtomicFile::Commit() const {
  const int file = open(partial_.c_str(), O_WRONLY | O_CLOEXEC);
  const bool done = file >= 0 && fsync(file) == 0 && rename(partial_.c_str(), target_.c_str()) == 0;
  absl::Status status = done && SyncFolderOf(target_) ? absl::OkStatus() : WriteError();
  close(file);
  return status;
}

absl::Status AtomicFile::WriteError() const {
  return absl::ErrnoToStatus(errno, "cannot write " + path_.string());
}

bool IsLocked(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return false;
  const bool locked = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(file);
  return locked;
}

absl::Status WriteWholeFile(const std::filesystem::path& path, std::string_view content) {
  return Guarded([&] {
    const AtomicFile file(path);
    std::ofstream out(file.partial(), std::ios::binary);
    out << content;
    out.close();
    return out ? file.Commit() : file.WriteError();
  });
}

absl::StatusOr<std::string> ReadWholeFile(const std::filesystem::path& path, size_t max_bytes) {
  std::ifstream in(path, std::ios::binary);
  std::string content;
  for (std::array<char, 1 << 14> piece{}; in && content.size() <= max_bytes;) {
    content.append(piece.data(), in.read(piece.data(), piece.size()).gcount());
  }
  if (content.size() > max_bytes) {
    return Invalid(path.string(), " is larger than the limit of ", max_bytes >> 20, " MiB");
  }
  if (!in.eof()) return absl::ErrnoToStatus(errno, "cannot read " + path.string());
  return content;
}

}  // namespace frg
