#include "server/store/database.h"

#include <sqlite3.h>

#include <thread>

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

absl::Status Translated(absl::FunctionRef<void()> body) {
  return Guarded([&] {
    try {
      body();
      return absl::OkStatus();
    } catch (const SQLite::Exception& error) {
      switch (error.getErrorCode() & 0xff) {
        case SQLITE_FULL:
        case SQLITE_IOERR:
        case SQLITE_CANTOPEN:
          return absl::ResourceExhaustedError(absl::StrCat(
              "the disk that holds FRG_HOME is full, over quota or failing (", error.what(), ")"));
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

Database::Database(const std::filesystem::path& path) : writer_(Connect(path)) {
  CheckSchema(*writer_);
  // The first two take effect only in a new file, and only before WAL is on. Checkpoints are
  // frequent so that none holds up a request for long.
  writer_->exec(
      "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;"
      "PRAGMA journal_size_limit = 67108864; PRAGMA secure_delete = OFF; PRAGMA foreign_keys = ON;"
      "PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 200");
  OrThrow(Write(UpgradeSchema));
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

absl::Status Database::Write(Body body, Durability durability) {
  const std::lock_guard lock(write_mutex_);
  return Translated([&] {
    writer_->exec(durability == kDurable ? "PRAGMA synchronous = FULL"
                                         : "PRAGMA synchronous = NORMAL");
    writer_->Transact(body);
  });
}

absl::Status Database::Shrink(const std::function<absl::Status()>& keep_going) {
  for (bool more = true; more;) {
    FRG_RETURN_IF_ERROR(keep_going());
    FRG_RETURN_IF_ERROR(Write([&](Sql& db) {
      db.exec("PRAGMA incremental_vacuum(512)");
      more = db.Scalar("PRAGMA freelist_count") > 0 && db.Scalar("PRAGMA auto_vacuum") != 0;
    }));
    LetWritersIn();
  }
  const std::scoped_lock lock(write_mutex_, read_mutex_);
  return Translated([&] { writer_->exec("PRAGMA wal_checkpoint(TRUNCATE)"); });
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
