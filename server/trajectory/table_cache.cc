#include "server/trajectory/table_cache.h"

#include <tbb/collaborative_call_once.h>

#include <algorithm>

namespace frg {

struct TableCache::Entry {
  explicit Entry(std::string shared_key) : key(std::move(shared_key)) {}

  std::string key;
  tbb::collaborative_once_flag once;
  std::unique_ptr<const Tables> tables;
};

std::shared_ptr<const Tables> TableCache::Get(const Problem& problem) {
  const std::string key = problem.SharedKey();
  std::unique_lock lock(mutex_);
  auto found = std::ranges::find_if(entries_, [&](const auto& entry) { return entry->key == key; });
  if (found == entries_.end()) found = entries_.insert(found, std::make_shared<Entry>(key));
  entries_.splice(entries_.begin(), entries_, found);
  const std::shared_ptr<Entry> entry = *found;
  lock.unlock();
  tbb::collaborative_call_once(entry->once, [&] { entry->tables = problem.MakeTables(); });
  return {entry, entry->tables.get()};
}

void TableCache::Trim() {
  const std::lock_guard lock(mutex_);
  size_t idle_bytes = 0;
  entries_.remove_if([&](const std::shared_ptr<Entry>& entry) {
    if (entry.use_count() > 1) return false;
    return !entry->tables || (idle_bytes += entry->tables->bytes()) > max_idle_bytes_;
  });
}

}  // namespace frg
