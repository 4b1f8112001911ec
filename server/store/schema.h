#pragma once

namespace frg {

class Sql;

// Throws unless the file is empty, or frgd's own and not from a newer release.
void CheckSchema(Sql& db);

// Applies the migrations that the file lacks.
void UpgradeSchema(Sql& db);

}  // namespace frg
