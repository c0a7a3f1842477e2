#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "base/threads/mutexes.hpp"
#include "format/location.hpp"

namespace chunkwise::internal {

/// How often this process has changed one stored array. All handles to it share this.
struct Changes {
  std::atomic<std::uint64_t> values = 0;
  std::atomic<std::uint64_t> metadata = 0;
  /// Times that the array was removed or had another put in its place.
  std::atomic<std::uint64_t> replacements = 0;
  /// While such a change is under way, each holds the id of the process. So a forked child does not
  /// take its parent's changes for its own.
  std::atomic<int> assigning = 0;
  std::atomic<int> resizing = 0;
  std::atomic<int> rewriting = 0;
  TurnMutex writer_lock;

  /// Makes every handle read the metadata again, and every expression stale.
  void outdate_handles() {
    ++metadata;
    ++values;
  }

  /// The lock by which writers of the chunk with this key take turns.
  TurnMutex& chunk_lock(const std::string& key) {
    return chunk_locks_[std::hash<std::string>()(key) % chunk_locks_.size()];
  }

 private:
  std::array<TurnMutex, 256> chunk_locks_;
};

std::shared_ptr<Changes> changes_at(const Location& location);

/// How many changes of metadata there had been at one moment.
struct ChangesSeen {
  std::shared_ptr<Changes> changes;
  std::uint64_t metadata = changes->metadata;
};

/// Counts a replacement of each array at or below the location.
void note_replaced(const Location& location);

}  // namespace chunkwise::internal
