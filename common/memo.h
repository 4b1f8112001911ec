// What a process remembers about systems: their definitions, counts of states, symmetries and
// costs. These share one limit, so that any number of systems stays within a known size.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "absl/functional/function_ref.h"

namespace frg {

// Thread-safe. A key starts with a word that stands for its value's type. Waits call PollStop().
class Memo {
 public:
  struct Sized {
    std::shared_ptr<const void> value;
    size_t bytes;
  };

  static Memo& Shared();

  // It keeps up to that much, and lends as much again.
  void SetLimit(size_t bytes);

  // Null unless it is kept.
  template <typename T>
  std::shared_ptr<const T> Find(const std::string& key) {
    const std::lock_guard lock(mutex_);
    return std::static_pointer_cast<const T>(FindLocked(key));
  }

  // Drops what was used least recently. A value above the limit is found only while others hold it.
  void Keep(const std::string& key, const Sized& sized);

  // Finds a value, or makes and keeps it. Of those who ask at once, one makes it.
  template <typename T>
  std::shared_ptr<const T> Get(const std::string& key, absl::FunctionRef<Sized()> make) {
    return std::static_pointer_cast<const T>(GetAny(key, make));
  }

  // Working memory for making a value, until the handle is dropped. It waits until that fits beside
  // the other loans or there are none, so a holder must not borrow again.
  std::shared_ptr<void> Borrow(std::string_view purpose, size_t bytes);
  // Of the present loans, each once.
  std::set<std::string> Purposes() const;

 private:
  struct Entry {
    std::string key;
    std::weak_ptr<const void> value;
    Sized kept;
  };

  std::shared_ptr<const void> GetAny(const std::string& key, absl::FunctionRef<Sized()> make);
  // These need the mutex.
  std::shared_ptr<const void> FindLocked(const std::string& key);
  void Drop(std::list<Entry>::iterator entry);
  void Trim();
  void Wait(std::unique_lock<std::mutex>& lock);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  size_t limit_ = 128 << 20;
  size_t kept_ = 0, lent_ = 0;
  std::list<Entry> entries_;  // most recent first
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key_;
  std::set<std::string> being_made_;
  std::multiset<std::string> purposes_;
};

}  // namespace frg
