#include "server/store/system_store.h"

#include <atomic>
#include <limits>

#include "common/memo.h"
#include "server/store/sql.h"
#include "server/system/canonical.h"

namespace frg {
namespace {

absl::StatusOr<System::Pointer> Read(const pb::DefineSystemRequest& request) {
  Attachments files;
  for (const auto& file : request.files()) files[file.name()] = file.text();
  if (request.has_text()) return System::Parse(request.name(), request.text(), files);
  if (request.has_system()) return System::Create(request.system(), files);
  return BuiltInSystem(request.name());
}

}  // namespace

SystemStore::SystemStore(Database& database) : database_(database) {
  static std::atomic<int> stores = 0;
  prefix_ = absl::StrCat("system ", ++stores, " ");
}

absl::StatusOr<System::Pointer> SystemStore::Define(const pb::DefineSystemRequest& request) {
  if (request.name().size() > 200) return Invalid("system has a name of more than 200 bytes");
  Memo& memo = Memo::Shared();
  const std::string key =
      prefix_ + (request.has_id() ? request.id() : Sha256(request.SerializeAsString()));
  System::Pointer system = memo.Find<System>(key);
  if (!system) {
    FRG_ASSIGN_OR_RETURN(system, request.has_id() ? Load(request.id()) : Read(request));
    FRG_RETURN_IF_ERROR(Save(*system));
    // The request's hash spares reading a file again, for as long as the entry below holds it.
    memo.Keep(key, {system, std::numeric_limits<size_t>::max()});
  } else if (request.has_id()) {
    return system;
  }
  // An id stands for the last one that was defined, whose messages name that file's lines.
  memo.Keep(prefix_ + system->id(), {system, system->bytes()});
  return system;
}

SystemFinder SystemStore::Finder() {
  return [this](const pb::Parameters& parameters) {
    pb::DefineSystemRequest request;
    request.set_name(parameters.system());
    if (parameters.has_system_id()) request.set_id(parameters.system_id());
    return Define(request);
  };
}

absl::StatusOr<System::Pointer> SystemStore::Load(const std::string& id) {
  FRG_ASSIGN_OR_RETURN(const pb::System definition, database_.Get([&](Sql& db) {
    auto& row = db.Query("SELECT definition FROM systems WHERE id = ?", id);
    if (!row.executeStep()) {
      throw StatusError(absl::NotFoundError(absl::StrCat("there is no system with the id '",
                                                         id.substr(0, 64), "'; define it first")));
    }
    pb::System stored;
    OrThrow(MergeColumn(row.getColumn(0), stored));
    return stored;
  }));
  return System::Create(definition);
}

absl::Status SystemStore::Save(const System& system) {
  // Reading must not write, and writing again repairs a damaged one.
  const auto is_stored = database_.Get([&](Sql& db) {
    auto& row = db.Query("SELECT definition FROM systems WHERE id = ?", system.id());
    return row.executeStep() && Unpack(row.getColumn(0).getString()).ok();
  });
  if (is_stored.value_or(false)) return absl::OkStatus();
  return database_.Write([&](Sql& db) {
    db.Run("INSERT OR REPLACE INTO systems VALUES (?, ?)", system.id(), system.canonical());
  });
}

}  // namespace frg
