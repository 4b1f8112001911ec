#include "server/store/system_store.h"

#include <atomic>
#include <limits>

#include "common/memo.h"
#include "server/store/sql.h"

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
  if (system && request.has_id()) return system;
  const bool is_new = !system;
  if (request.has_id()) {
    FRG_ASSIGN_OR_RETURN(const pb::System definition, Load(request.id()));
    FRG_ASSIGN_OR_RETURN(system, System::Create(definition));
  } else if (is_new) {
    FRG_ASSIGN_OR_RETURN(system, Read(request));
  }
  // Another definition may have replaced the labels since this one was first read.
  if (is_new || !system->canonical().labels().empty()) FRG_RETURN_IF_ERROR(Save(*system));
  // The request's hash spares reading a file again, for as long as the entry below holds it.
  if (is_new) memo.Keep(key, {system, std::numeric_limits<size_t>::max()});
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

SystemLabels SystemStore::LabelsOf(const std::string& id) {
  return Load(id).value_or(pb::System()).labels();
}

absl::StatusOr<pb::System> SystemStore::Load(const std::string& id) {
  return database_.Get([&](Sql& db) {
    auto& row = db.Query("SELECT definition FROM systems WHERE id = ?", id);
    if (!row.executeStep()) {
      throw StatusError(absl::NotFoundError(absl::StrCat("there is no system with the id '",
                                                         id.substr(0, 64), "'; define it first")));
    }
    pb::System stored;
    OrThrow(MergeColumn(row.getColumn(0), stored));
    return stored;
  });
}

absl::Status SystemStore::Save(const System& system) {
  // Reading must not write, and writing again repairs a damaged one.
  const absl::StatusOr<pb::System> stored = Load(system.id());
  const std::string labels = LabelsToToml(system.canonical().labels());
  if (stored.ok() && (labels.empty() || labels == LabelsToToml(stored->labels()))) {
    return absl::OkStatus();
  }
  return database_.Write([&](Sql& db) {
    db.Run("INSERT OR REPLACE INTO systems VALUES (?, ?)", system.id(), system.canonical());
  });
}

}  // namespace frg
