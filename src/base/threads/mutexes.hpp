#pragma once

#include <atomic>
#include <mutex>

// Locks on what outlives a call. The child of a fork would otherwise wait for ever for a thread
// that exists only in its parent.

namespace chunkwise::internal {

/// Guards data for a moment. A fork waits, for up to a second, until no thread holds one.
class BriefMutex {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
};

/// Makes threads take turns at long work, and guards no data. It is recursive, and it is free in
/// the child of a fork.
class TurnMutex {
 public:
  void lock();
  void unlock() { mutex_.unlock(); }

 private:
  std::recursive_mutex mutex_;
  std::atomic<unsigned> forks_seen_ = 0;
};

}  // namespace chunkwise::internal
