// The SQLite file of one daemon.
//
// All writes go through one connection and all reads through another, each in a short transaction,
// so that the write-ahead log stays small. The `unix-excl` VFS keeps the log's index in memory and
// not in a shared-memory file, which network file systems lack; in return no other process can open
// the file while the daemon runs.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "common/status.h"

namespace frg {

class Sql;

// Thread-safe.
class Database {
 public:
  // May throw SQLite::Exception or StatusError. Any error rolls a write back.
  using Body = absl::FunctionRef<void(Sql&)>;

  // kLazy commits are atomic too, but a power cut may undo those since the last kDurable one.
  enum Durability { kDurable, kLazy };

  // Creates the schema in a new file, and refuses a file from a newer release.
  static absl::StatusOr<std::unique_ptr<Database>> Open(const std::filesystem::path& path);
  ~Database();

  absl::Status Read(Body body);

  // A read that gives what `body` returns.
  template <typename Reader, typename T = std::invoke_result_t<Reader, Sql&>>
  absl::StatusOr<T> Get(const Reader& body) {
    absl::StatusOr<T> value;
    FRG_RETURN_IF_ERROR(Read([&](Sql& db) { value = body(db); }));
    return value;
  }

  absl::Status Write(Body body, Durability durability = kDurable);

  // Gives unused pages back to the file system, a few at a time while `keep_going` is OK.
  absl::Status Shrink(const std::function<absl::Status()>& keep_going);

  // Writes a consistent copy to `target`, a few pages at a time while other work goes on.
  // `keep_going` is asked in between.
  absl::Status CopyTo(const std::filesystem::path& target,
                      const std::function<absl::Status()>& keep_going);

  // DataLoss if such a copy has damage that recomputing a vertex would not repair.
  static absl::Status Verify(const std::filesystem::path& path,
                             const std::function<absl::Status()>& keep_going);

 private:
  explicit Database(const std::filesystem::path& path);

  std::mutex write_mutex_, read_mutex_;
  std::unique_ptr<Sql> writer_, reader_;
};

}  // namespace frg
