#include "server/store/database.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "absl/strings/match.h"
#include "server/store/schema.h"
#include "server/store/sql.h"

namespace frg {
namespace {

std::unique_ptr<Sql> Connect(const std::filesystem::path& path) {
  constexpr int kBusyMilliseconds = 2000;
  return std::make_unique<Sql>(std::filesystem::absolute(path).string(),
                               SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE | SQLite::OPEN_NOMUTEX,
                               kBusyMilliseconds, "unix-excl");
}

// A mutex is not fair: a thread that takes it again at once would starve the others.
void LetWritersIn() { std::this_thread::sleep_for(std::chrono::microseconds(200)); }

constexpr const char* kDiskIsFull = "the disk that holds FRG_HOME is full, over quota or failing";

bool IsDiskFull(const absl::Status& status) {
  return absl::IsResourceExhausted(status) && absl::StartsWith(status.message(), kDiskIsFull);
}

absl::Status Translated(absl::FunctionRef<void()> body) {
  return Guarded([&] {
    try {
      body();
      return absl::OkStatus();
    } catch (const SQLite::Exception& error) {
      // A quota shows as a failed write, and on NFS as a failed sync.
      const int code = error.getExtendedErrorCode();
      if (error.getErrorCode() == SQLITE_FULL || code == SQLITE_IOERR_WRITE ||
          code == SQLITE_IOERR_FSYNC) {
        return absl::ResourceExhaustedError(absl::StrCat(kDiskIsFull, " (", error.what(), ")"));
      }
      switch (error.getErrorCode() & 0xff) {
        case SQLITE_IOERR:
        case SQLITE_CANTOPEN:
          return absl::ResourceExhaustedError(absl::StrCat(
              "a file in FRG_HOME cannot be read or made; is its disk full or failing? (",
              error.what(), ")"));
        case SQLITE_CORRUPT:
        case SQLITE_NOTADB:
          return absl::DataLossError(absl::StrCat("the database is damaged (", error.what(), ")"));
        default:
          return absl::InternalError(absl::StrCat("database error: ", error.what()));
      }
    }
  });
}

}  // namespace

Database::Database(const std::filesystem::path& path)
    : path_(path), spare_file_(path.parent_path() / "spare-room"), writer_(Connect(path)) {
  CheckSchema(*writer_);
  ReleaseSpareRoom();
  int growth = 64 << 10;  // without it SQLite ignores the size hint in Commit
  sqlite3_file_control(writer_->getHandle(), "main", SQLITE_FCNTL_CHUNK_SIZE, &growth);
  // The first two take effect only in a new file, and only before WAL is on. Checkpoints are
  // frequent so that none holds up a request for long.
  writer_->exec(
      "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;"
      "PRAGMA journal_size_limit = 67108864; PRAGMA secure_delete = OFF; PRAGMA foreign_keys = ON;"
      "PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 200");
  const absl::Status upgraded = Commit(UpgradeSchema, kDurable);
  if (IsDiskFull(upgraded)) {
    throw StatusError(
        Within("a new or older database needs 10 MB and 1 KB for each flow to be set "
               "up; nothing has changed",
               upgraded));
  }
  OrThrow(upgraded);
  TakeSpareRoom();
  reader_ = Connect(path);
  reader_->exec("PRAGMA query_only = ON");
}

Database::~Database() = default;

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const std::filesystem::path& path) {
  std::unique_ptr<Database> database;
  const absl::Status status = Translated([&] { database.reset(new Database(path)); });
  if (!status.ok()) return Within(path.string(), status);
  return database;
}

absl::Status Database::Read(Body body) {
  const std::lock_guard lock(read_mutex_);
  return Translated([&] { reader_->Transact(body); });
}

absl::Status Database::Commit(Body body, Durability durability) {
  return Translated([&] {
    CheckNotDeleted();
    writer_->exec(durability == kDurable ? "PRAGMA synchronous = FULL"
                                         : "PRAGMA synchronous = NORMAL");
    writer_->Transact([&](Sql& db) {
      body(db);
      sqlite3_int64 bytes = db.Scalar("PRAGMA page_count") * db.Scalar("PRAGMA page_size");
      if (sqlite3_file_control(db.getHandle(), "main", SQLITE_FCNTL_SIZE_HINT, &bytes) != 0) {
        throw SQLite::Exception("the database cannot grow", SQLITE_FULL);
      }
    });
  });
}

// Commits still succeed then, but nobody would find them after a restart.
void Database::CheckNotDeleted() const {
  int moved = 0;
  sqlite3_file_control(writer_->getHandle(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  const char* log = sqlite3_filename_wal(sqlite3_db_filename(writer_->getHandle(), "main"));
  const bool in_use = reader_ != nullptr;  // the first commit makes the log
  if (moved == 0 && (!in_use || std::filesystem::exists(log))) return;
  throw StatusError(absl::DataLossError(absl::StrCat(
      path_.string(), " or its log has been deleted, moved or replaced; `frgctl backup` saves ",
      "what frgd still holds, but only until frgd stops")));
}

absl::Status Database::EmptyLog() {
  const std::lock_guard lock(read_mutex_);
  return Translated([&] { writer_->exec("PRAGMA wal_checkpoint(TRUNCATE)"); });
}

absl::Status Database::Write(Body body, Durability durability) {
  const std::lock_guard lock(write_mutex_);
  const auto attempt = [&] {
    return TakeSpareRoom() ? Commit(body, durability) : absl::ResourceExhaustedError(kDiskIsFull);
  };
  absl::Status status = attempt();
  for (bool first = true; IsDiskFull(status); first = false) {
    EmptyLog().IgnoreError();
    if (!first && !(make_room_ && make_room_())) break;
    status = attempt();
  }
  return status;
}

absl::Status Database::Tidy(Body body, Durability durability) {
  const std::lock_guard lock(write_mutex_);
  absl::Status status = Commit(body, durability);
  if (!IsDiskFull(status)) return status;
  return WithSpareRoom([&] {
    EmptyLog().IgnoreError();
    status = Commit(body, durability);
    EmptyLog().IgnoreError();
    return status;
  });
}

bool Database::TakeSpareRoom() {
  constexpr off_t kBytes = 4 << 20;  // twice the log of the largest commit that frees room
  constexpr off_t kPiece = 256 << 10;
  if (has_spare_room_) return true;
  const int file = open(spare_file_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0 && errno != ENOSPC && errno != EDQUOT) return true;  // says nothing about room
  off_t taken = 0;
  while (taken < kBytes && posix_fallocate(file, taken, kPiece) == 0) taken += kPiece;
  close(file);
  has_spare_room_ = taken == kBytes;
  return has_spare_room_;
}

void Database::ReleaseSpareRoom() {
  std::error_code missing;
  std::filesystem::resize_file(spare_file_, 0, missing);
  has_spare_room_ = false;
}

absl::Status Database::WithSpareRoom(absl::FunctionRef<absl::Status()> work) {
  const std::lock_guard lock(write_mutex_);
  ReleaseSpareRoom();
  absl::Status status = work();
  TakeSpareRoom();
  return status;
}

absl::Status Database::Shrink(const std::function<absl::Status()>& keep_going) {
  for (bool more = true; more;) {
    FRG_RETURN_IF_ERROR(keep_going());
    const auto move_pages = [&](Sql& db) {
      db.exec("PRAGMA incremental_vacuum(64)");
      more = db.Scalar("PRAGMA freelist_count") > 0 && db.Scalar("PRAGMA auto_vacuum") != 0;
    };
    FRG_RETURN_IF_ERROR(Tidy(move_pages, kLazy));
    LetWritersIn();
  }
  const std::lock_guard lock(write_mutex_);
  return EmptyLog();
}

absl::Status Database::CopyTo(const std::filesystem::path& target,
                              const std::function<absl::Status()>& keep_going) {
  // Copying from the writing connection lets SQLite carry later changes over, without restarting.
  constexpr int kPagesPerStep = 512;
  std::unique_lock lock(write_mutex_);
  return Translated([&] {
    const auto copy = Connect(target);
    copy->exec("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
    SQLite::Backup backup(*copy, *writer_);
    while (backup.executeStep(kPagesPerStep) != SQLITE_DONE) {
      lock.unlock();
      LetWritersIn();
      const absl::Status status = keep_going();
      lock.lock();
      OrThrow(status);
    }
  });
}

absl::Status Database::Verify(const std::filesystem::path& path,
                              const std::function<absl::Status()>& keep_going) {
  return Translated([&] { CheckContents(*Connect(path), keep_going); });
}

}  // namespace frg
