// The SQLite file of one daemon.
//
// All writes go through one connection and all reads through another, each in a short transaction,
// so that the write-ahead log stays small. The `unix-excl` VFS keeps the log's index in memory and
// not in a shared-memory file, which network file systems lack; in return no other process can open
// the file while the daemon runs.
//
// A full disk must never stop the work that frees it. So a commit first allocates its pages in the
// main file, which lets the log be emptied at any time, and a spare room is kept for Tidy.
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
  // May throw SQLite::Exception or StatusError. Any error rolls a write back, and on a full disk a
  // body may run again.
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

  // ResourceExhausted if the disk is full and no room can be made.
  absl::Status Write(Body body, Durability durability = kDurable);
  // A small write that ends or removes something. It also works on a full disk.
  absl::Status Tidy(Body body, Durability durability = kDurable);
  // Runs `work`, which needs a little room on the disk for a moment.
  absl::Status WithSpareRoom(absl::FunctionRef<absl::Status()> work);

  // Write calls `make_room` on a full disk, until that returns false. Set it before any write.
  void OnFullDisk(std::function<bool()> make_room) { make_room_ = std::move(make_room); }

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

  // These need the write mutex.
  absl::Status Commit(Body body, Durability durability);
  absl::Status EmptyLog();
  void CheckNotDeleted() const;
  // Takes as much as there is, and says whether that is all of it.
  bool TakeSpareRoom();
  void ReleaseSpareRoom();

  std::filesystem::path path_;
  std::filesystem::path spare_file_;  // holds room for the work that frees a full disk
  std::function<bool()> make_room_;
  std::recursive_mutex write_mutex_;
  std::mutex read_mutex_;
  bool has_spare_room_ = false;
  std::unique_ptr<Sql> writer_, reader_;
};

}  // namespace frg
