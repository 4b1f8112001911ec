// The systems that users have defined, and the built-in ones that they have used. Those are stored
// too, so that a stored flow keeps its meaning if a later release changes the built-in file.
#pragma once

#include <string>

#include "server/solver/solvers.h"
#include "server/store/database.h"
#include "server/system/canonical.h"

namespace frg {

// Thread-safe.
class SystemStore {
 public:
  explicit SystemStore(Database& database);

  absl::StatusOr<System::Pointer> Define(const pb::DefineSystemRequest& request);

  // Those of the latest definition that had any. A System's own may be older, or missing.
  SystemLabels LabelsOf(const std::string& id);

  // Valid for as long as the store is.
  SystemFinder Finder();

 private:
  absl::StatusOr<pb::System> Load(const std::string& id);
  absl::Status Save(const System& system);

  Database& database_;
  std::string prefix_;  // of its keys in the Memo, since another store may not have these systems
};

}  // namespace frg
