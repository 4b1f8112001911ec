// The systems that users have defined, and the built-in ones that they have used. Those are stored
// too, so that a stored flow keeps its meaning if a later release changes the built-in file.
#pragma once

#include <string>

#include "server/solver/solvers.h"
#include "server/store/database.h"

namespace frg {

// Thread-safe.
class SystemStore {
 public:
  explicit SystemStore(Database& database);

  absl::StatusOr<System::Pointer> Define(const pb::DefineSystemRequest& request);

  // Valid for as long as the store is.
  SystemFinder Finder();

 private:
  absl::StatusOr<System::Pointer> Load(const std::string& id);
  absl::Status Save(const System& system);

  Database& database_;
  std::string prefix_;  // of its keys in the Memo, since another store may not have these systems
};

}  // namespace frg
