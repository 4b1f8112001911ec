#pragma once

namespace SQLite {
class Database;
}

namespace frg {

// Throws unless the file is empty, or frgd's own and not from a newer release.
void CheckSchema(SQLite::Database& db);

// Applies the migrations that the file lacks.
void UpgradeSchema(SQLite::Database& db);

}  // namespace frg
