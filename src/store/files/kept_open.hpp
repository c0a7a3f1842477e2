#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "base/threads/mutexes.hpp"

namespace chunkwise::internal {

inline std::size_t keep_a_few() { return 32; }

/// Something costly to hold, which is opened again when it is needed. Of all the `T` in the
/// process, only the `Most()` that were used last stay open, so that thousands of files can be
/// operands at once. Thread-safe.
template <class T, std::size_t (*Most)() = keep_a_few>
class KeptOpen {
 public:
  KeptOpen() = default;
  KeptOpen(const KeptOpen&) = delete;
  KeptOpen& operator=(const KeptOpen&) = delete;
  ~KeptOpen() {
    Entries closing;
    const std::scoped_lock lock(pool().mutex);
    close_into(closing);
  }

  /// Calls `open` unless what it last gave is still there.
  template <class Open>
  std::shared_ptr<T> get(Open open) const {
    Entries& entries = pool().entries;
    Entries closing;
    std::unique_lock lock(pool().mutex);
    if (!place_) {
      lock.unlock();
      closing.emplace_back(this, open());
      const std::size_t most = Most();
      lock.lock();
      if (!place_) {
        place_ = closing.begin();
        entries.splice(entries.begin(), closing);
        while (entries.size() > most) entries.back().first->close_into(closing);
      }
    }
    entries.splice(entries.begin(), entries, *place_);
    return entries.front().second;
  }

 private:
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

  void close_into(Entries& closing) const {
    if (place_) closing.splice(closing.end(), pool().entries, *place_);
    place_.reset();
  }

  /// Empty while it is closed. The pool's mutex guards it.
  mutable std::optional<typename Entries::iterator> place_;
};

}  // namespace chunkwise::internal
