#include "store/background.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "base/bytes.hpp"
#include "base/threads/per_process.hpp"
#include "base/threads/topology.hpp"
#include "base/threads/workers.hpp"
#include "chunkwise/config.hpp"

namespace chunkwise::internal {

namespace {

/// Under `ulimit -v`, their stacks get an eighth of the room.
std::size_t most_threads() {
  constexpr std::int64_t kStackBytes = 8 * kMiB;
  return std::clamp<std::int64_t>(topology().mappable_bytes / 8 / kStackBytes, 2, 64);
}

thread_local const std::function<void()>* current_check = nullptr;

class Waiters {
 public:
  void post(std::function<void()> job) {
    std::unique_lock lock(mutex_);
    if (jobs_.size() >= idle_ && threads_ < most_threads()) {
      try {
        start_service_thread([this] { serve(); });
        ++threads_;
        ++idle_;
      } catch (const std::system_error&) {
        if (threads_ == 0) throw;
      }
    }
    jobs_.push_back(std::move(job));
    lock.unlock();
    posted_.notify_one();
  }

 private:
  [[noreturn]] void serve() {
    const StopScope never([] {});
    std::unique_lock lock(mutex_);
    for (;;) {
      posted_.wait(lock, [&] { return !jobs_.empty(); });
      std::function<void()> job = std::move(jobs_.front());
      jobs_.pop_front();
      --idle_;
      lock.unlock();
      std::exchange(job, nullptr)();
      lock.lock();
      ++idle_;
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> jobs_;
  std::size_t threads_ = 0;
  std::size_t idle_ = 0;
};

/// Helpers that begin after the caller has finished find no number left, and never touch `job`.
struct SharedLoop {
  SharedLoop(std::size_t numbers, const std::function<void(std::size_t)>& body)
      : count(numbers), job(body) {}

  void work() {
    std::unique_lock lock(mutex);
    while (next < count && !failed) {
      const std::size_t number = next++;
      ++running;
      lock.unlock();
      guard([&] { job(number); });
      lock.lock();
      --running;
    }
    idle.notify_all();
  }

  void guard(const std::function<void()>& step) {
    try {
      step();
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }

  std::size_t count;
  const std::function<void(std::size_t)>& job;
  std::mutex mutex;
  std::condition_variable idle;
  std::size_t next = 0;
  int running = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
};

}  // namespace

StopScope::StopScope(std::function<void()> check)
    : check_(std::move(check)), outer_(std::exchange(current_check, &check_)) {}

StopScope::~StopScope() { current_check = outer_; }

void check_stop() {
  if (current_check != nullptr) {
    (*current_check)();
  } else if (const std::function<void()> check = config().check_interrupt) {
    check();
  }
}

void sleep_or_stop(std::chrono::milliseconds time) {
  for (; time.count() > 0; time -= kStopInterval) {
    std::this_thread::sleep_for(std::min(time, kStopInterval));
    check_stop();
  }
}

void run_in_background(std::function<void()> job) { per_process<Waiters>().post(std::move(job)); }

std::shared_future<void> Errands::start(std::function<void()> job) const {
  const auto task = std::make_shared<std::packaged_task<void()>>(
      [abandoned = abandoned_, body = std::move(job)]() mutable {
        const StopScope scope([&] {
          if (*abandoned) throw Abandoned{};
        });
        const std::function<void()> owned = std::exchange(body, nullptr);
        check_stop();
        owned();
      });
  std::shared_future<void> done = task->get_future();
  run_in_background([task] { (*task)(); });
  return done;
}

void for_each_concurrently(std::size_t count, const std::function<void(std::size_t)>& job) {
  const auto loop = std::make_shared<SharedLoop>(count, job);
  loop->guard([&] {
    for (std::size_t helper = 1; helper < std::min(count, most_threads()); ++helper) {
      run_in_background([loop] {
        const StopScope scope([&] {
          if (loop->failed) throw Abandoned{};
        });
        loop->work();
      });
    }
  });
  loop->work();
  std::unique_lock lock(loop->mutex);
  while (!loop->idle.wait_for(lock, kStopInterval, [&] { return loop->running == 0; })) {
    lock.unlock();
    if (!loop->failed) loop->guard(check_stop);
    lock.lock();
  }
  // Taken out, so that no helper is left to destroy it.
  if (loop->failure) std::rethrow_exception(std::exchange(loop->failure, nullptr));
}

}  // namespace chunkwise::internal
