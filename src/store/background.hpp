#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <future>
#include <memory>

namespace chunkwise::internal {

// Threads that wait for the network, so that workers need not.

/// While it lives, this thread's waits call `check`, which ends them by throwing. Outside any scope
/// they call the configuration's `check_interrupt`.
class StopScope {
 public:
  explicit StopScope(std::function<void()> check);
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  ~StopScope();

 private:
  std::function<void()> check_;
  const std::function<void()>* outer_;
};

/// Ends a job whose result nobody wants any more.
struct Abandoned {};

/// Throws if this thread is to stop waiting. Waits call it this often.
void check_stop();
inline constexpr std::chrono::milliseconds kStopInterval{50};

void sleep_or_stop(std::chrono::milliseconds time);

template <class Future>
void wait_or_stop(const Future& future) {
  while (future.wait_for(kStopInterval) != std::future_status::ready) check_stop();
}

/// Jobs begin in the order of these calls, up to 64 at once. A job must not throw.
void run_in_background(std::function<void()> job);

/// Jobs in the background that are broken off, and not waited for, when this object goes.
class Errands {
 public:
  Errands() = default;
  Errands(const Errands&) = delete;
  Errands& operator=(const Errands&) = delete;
  ~Errands() { *abandoned_ = true; }

  /// `job` must own all that it uses. The future gets its exception, if any.
  std::shared_future<void> start(std::function<void()> job) const;

 private:
  std::shared_ptr<std::atomic<bool>> abandoned_ = std::make_shared<std::atomic<bool>>(false);
};

/// Calls `job` with each number below `count`, on this thread and on others. The first exception
/// stops the rest and is rethrown. A job in the background may call this too.
void for_each_concurrently(std::size_t count, const std::function<void(std::size_t)>& job);

}  // namespace chunkwise::internal
