#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>
#include <utility>

#include "base/mutexes.hpp"

namespace chunkwise::internal {

/// Something costly to hold, which is opened again when it is needed. Of all the `T` in the
/// process, only those used last stay open, so that thousands of files can be operands at once.
template <class T>
class KeptOpen {
 public:
  KeptOpen() = default;
  KeptOpen(const KeptOpen&) = delete;
  KeptOpen& operator=(const KeptOpen&) = delete;
  ~KeptOpen() {
    Entries closing;
    const std::scoped_lock lock(pool().mutex);
    if (const auto found = find(); found != pool().entries.end()) {
      closing.splice(closing.end(), pool().entries, found);
    }
  }

  /// Calls `open` unless what it last gave is still there.
  template <class Open>
  std::shared_ptr<T> get(Open open) const {
    Entries& entries = pool().entries;
    Entries closing;
    std::unique_lock lock(pool().mutex);
    if (find() == entries.end()) {
      lock.unlock();
      closing.emplace_back(this, open());
      lock.lock();
      if (find() == entries.end()) entries.splice(entries.begin(), closing);
    }
    entries.splice(entries.begin(), entries, find());
    if (entries.size() > kMost) closing.splice(closing.end(), entries, std::prev(entries.end()));
    return entries.front().second;
  }

 private:
  static constexpr std::size_t kMost = 32;
  /// The most recently used first. They are closed only after the mutex is released.
  using Entries = std::list<std::pair<const KeptOpen*, std::shared_ptr<T>>>;

  struct Pool {
    BriefMutex mutex;
    Entries entries;
  };

  /// Never destroyed, as arrays in a program's static objects may outlive ours.
  static Pool& pool() {
    static Pool& instance = *new Pool;
    return instance;
  }

  [[nodiscard]] auto find() const {
    return std::ranges::find(pool().entries, this, &Entries::value_type::first);
  }
};

}  // namespace chunkwise::internal
