#include "common/memo.h"

#include "absl/cleanup/cleanup.h"
#include "common/stop.h"

namespace frg {

Memo& Memo::Shared() {
  static auto* const memo = new Memo;
  return *memo;
}

void Memo::SetLimit(size_t bytes) {
  const std::lock_guard lock(mutex_);
  limit_ = bytes;
  Trim();
}

std::shared_ptr<const void> Memo::FindLocked(const std::string& key) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->value.lock();
}

void Memo::Drop(std::list<Entry>::iterator entry) {
  kept_ -= entry->kept.bytes;
  by_key_.erase(entry->key);
  entries_.erase(entry);
}

void Memo::Trim() {
  while (kept_ > limit_) Drop(std::prev(entries_.end()));
}

void Memo::Keep(const std::string& key, const Sized& sized) {
  const size_t overhead = 2 * sizeof(Entry) + key.size();
  const std::lock_guard lock(mutex_);
  if (const auto found = by_key_.find(key); found != by_key_.end()) Drop(found->second);
  Sized kept = sized.bytes < limit_ ? sized : Sized{};
  kept.bytes += overhead;
  kept_ += kept.bytes;
  entries_.push_front({key, sized.value, std::move(kept)});
  by_key_[entries_.front().key] = entries_.begin();
  Trim();
}

void Memo::Wait(std::unique_lock<std::mutex>& lock) {
  changed_.wait_for(lock, std::chrono::milliseconds(20));
  PollStop();
}

std::shared_ptr<const void> Memo::GetAny(const std::string& key, absl::FunctionRef<Sized()> make) {
  {
    std::unique_lock lock(mutex_);
    while (being_made_.contains(key)) Wait(lock);
    if (std::shared_ptr<const void> value = FindLocked(key)) return value;
    being_made_.insert(key);
  }
  const absl::Cleanup wake = [&] {
    const std::lock_guard lock(mutex_);
    being_made_.erase(key);
    changed_.notify_all();
  };
  const Sized sized = make();
  Keep(key, sized);
  return sized.value;
}

std::shared_ptr<void> Memo::Borrow(std::string_view purpose, size_t bytes) {
  std::unique_lock lock(mutex_);
  while (lent_ > 0 && lent_ + bytes > limit_) Wait(lock);
  lent_ += bytes;
  return {nullptr, [this, bytes, entry = purposes_.emplace(purpose)](void* /*nothing*/) {
            const std::lock_guard return_lock(mutex_);
            lent_ -= bytes;
            purposes_.erase(entry);
            changed_.notify_all();
          }};
}

std::set<std::string> Memo::Purposes() const {
  const std::lock_guard lock(mutex_);
  return {purposes_.begin(), purposes_.end()};
}

}  // namespace frg
