#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>

#include "store/store.hpp"

namespace chunkwise::internal {

/// The part of a memory budget that uploads may hold now: none unless a queue exists.
std::int64_t upload_reserve(std::int64_t budget);

/// Runs uploads in the background. All queues share one allowance of memory. Thread-safe.
class UploadQueue {
 public:
  /// For a store without latency, `add` runs each upload at once, on the calling thread.
  explicit UploadQueue(const Store& store);
  UploadQueue(const UploadQueue&) = delete;
  UploadQueue& operator=(const UploadQueue&) = delete;
  /// Breaks off what is still under way.
  ~UploadQueue();

  /// Waits until there is room for the `bytes` that `upload` holds. Throws if an earlier one
  /// failed.
  void add(std::int64_t bytes, std::function<void()> upload);
  /// Waits for all, and throws the first failure.
  void finish();

 private:
  void run(const std::function<void()>& upload);
  void wait_until(const std::function<bool()>& done);

  /// Negative if nothing runs in the background.
  std::int64_t allowance_ = -1;
  std::atomic<bool> abandoned_ = false;
  // Under the lock that all queues share.
  int unfinished_ = 0;
  std::exception_ptr failure_;
};

}  // namespace chunkwise::internal
