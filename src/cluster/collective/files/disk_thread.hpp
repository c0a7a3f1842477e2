#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>

namespace chunkwise::internal::inline collective {

/// Runs a server's work on files in order, in the background. It never uses the transport.
/// After a task has thrown, the others are dropped until the next `drain`.
class DiskThread {
 public:
  DiskThread() = default;
  DiskThread(const DiskThread&) = delete;
  DiskThread& operator=(const DiskThread&) = delete;
  /// Finishes the tasks.
  ~DiskThread() { drain(); }

  void push(std::function<void()> task);
  [[nodiscard]] bool idle() const;
  [[nodiscard]] bool failed() const;
  /// Waits for all tasks, and returns what one threw.
  std::exception_ptr drain();

 private:
  void work();

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  /// The first is the one that runs.
  std::deque<std::function<void()>> tasks_;
  std::exception_ptr error_;
};

}  // namespace chunkwise::internal::inline collective
