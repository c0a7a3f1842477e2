#include "base/threads/workers.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "base/threads/activity.hpp"
#include "base/threads/per_process.hpp"
#include "base/threads/thread_scopes.hpp"

namespace chunkwise::internal {

namespace {

using namespace std::chrono_literals;

struct Job {
  const std::function<void(int, Scratch&)>& work;
  int count;
  ThreadScopes scopes = thread_scopes();
  const Activity* caller = Activity::current();
  int started = 1;
  std::atomic<int> running = 0;
};

/// Passes follow each other within microseconds, and waking a sleeping thread takes longer.
template <class Condition>
void spin_briefly_until(Condition done) {
  const auto deadline = std::chrono::steady_clock::now() + 100us;
  while (!done() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

void run_with_scratch(const Job& job, int number) {
  // A list, because a callback inside `work` may begin another evaluation on this thread.
  thread_local std::vector<std::unique_ptr<Scratch>> idle;
  if (idle.empty()) idle.push_back(std::make_unique<Scratch>());
  std::unique_ptr<Scratch> scratch = std::move(idle.back());
  idle.pop_back();
  {
    const Activity share(job.caller);
    const Scratch::Frame frame(*scratch);
    job.work(number, *scratch);
  }
  scratch->trim();
  idle.push_back(std::move(scratch));
}

class Pool {
 public:
  void run(Job& job, const std::function<void()>& while_waiting) {
    std::unique_lock lock(mutex_);
    grow_to(job.count - 1);
    jobs_.push_back(&job);
    has_jobs_ = true;
    lock.unlock();
    posted_.notify_all();
    run_with_scratch(job, 0);

    lock.lock();
    withdraw(job);
    lock.unlock();
    const auto done = [&] { return job.running == 0; };
    spin_briefly_until(done);
    lock.lock();
    while (!finished_.wait_for(lock, 50ms, done)) {
      lock.unlock();
      while_waiting();
      lock.lock();
    }
  }

 private:
  void grow_to(int threads) {
    try {
      for (; threads_ < threads; ++threads_) start_service_thread([this] { serve(); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do
    }
  }

  void withdraw(Job& job) {
    std::erase(jobs_, &job);
    has_jobs_ = !jobs_.empty();
  }

  [[noreturn]] void serve() {
    for (;;) {
      spin_briefly_until([&] { return has_jobs_.load(); });
      std::unique_lock lock(mutex_);
      posted_.wait(lock, [&] { return !jobs_.empty(); });
      Job& job = *jobs_.front();
      const int number = job.started++;
      ++job.running;
      if (job.started == job.count) withdraw(job);
      lock.unlock();
      thread_scopes() = job.scopes;
      run_with_scratch(job, number);
      lock.lock();
      --job.running;
      finished_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable finished_;
  std::deque<Job*> jobs_;
  std::atomic<bool> has_jobs_ = false;
  int threads_ = 0;
};

}  // namespace

void run_workers(int count, const std::function<void(int, Scratch&)>& work,
                 const std::function<void()>& while_waiting) {
  Job job{.work = work, .count = count};
  if (count <= 1) {
    run_with_scratch(job, 0);
  } else {
    per_process<Pool>().run(job, while_waiting);
  }
}

void for_each_on_workers(std::size_t count, int threads,
                         const std::function<void(std::size_t, Scratch&)>& work) {
  std::atomic<std::size_t> next = 0;
  std::exception_ptr error;
  std::once_flag failed;
  const auto take_turns = [&](int /*worker*/, Scratch& scratch) {
    try {
      for (std::size_t number = next++; number < count; number = next++) {
        const Scratch::Frame frame(scratch);
        work(number, scratch);
      }
    } catch (...) {
      next = count;
      std::call_once(failed, [&] { error = std::current_exception(); });
    }
  };
  if (count == 0) return;
  run_workers(static_cast<int>(std::min<std::size_t>(count, threads)), take_turns, [] {});
  if (error) std::rethrow_exception(error);
}

void start_service_thread(std::function<void()> body) {
  // A new thread inherits the mask of the one that starts it.
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  const std::shared_ptr<void> restore(
      nullptr, [&](void*) { pthread_sigmask(SIG_SETMASK, &before, nullptr); });
  std::thread(std::move(body)).detach();
}

}  // namespace chunkwise::internal
