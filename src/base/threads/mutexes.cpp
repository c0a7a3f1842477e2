#include "base/threads/mutexes.hpp"

#include <pthread.h>

#include <chrono>
#include <memory>
#include <thread>

namespace chunkwise::internal {

namespace {

using namespace std::chrono_literals;

std::atomic<int> threads_with_brief_locks = 0;
thread_local int own_brief_locks = 0;
std::atomic<int> forks_under_way = 0;
/// How many forks lie between this process and the one that loaded the library.
std::atomic<unsigned> forks = 0;

/// Gives up after a second, since either side may hold a lock of another kind that the other needs.
template <class Condition>
bool wait_until(Condition holds) {
  constexpr auto kPause = 100us;
  for (auto waited = 0us; waited < 1s; waited += kPause) {
    if (holds()) return true;
    std::this_thread::sleep_for(kPause);
  }
  return false;
}

int own_share() { return own_brief_locks > 0 ? 1 : 0; }

void before_fork() {
  ++forks_under_way;
  wait_until([] { return threads_with_brief_locks == own_share(); });
}

void in_child() {
  threads_with_brief_locks = own_share();
  forks_under_way = 0;
  ++forks;
}

[[maybe_unused]] const int registered =
    pthread_atfork(before_fork, [] { --forks_under_way; }, in_child);

}  // namespace

void BriefMutex::lock() {
  const auto enters = [] {
    ++threads_with_brief_locks;
    if (forks_under_way == 0) return true;
    --threads_with_brief_locks;
    return false;
  };
  if (own_brief_locks++ == 0 && !wait_until(enters)) ++threads_with_brief_locks;
  mutex_.lock();
}

void BriefMutex::unlock() {
  mutex_.unlock();
  if (--own_brief_locks == 0) --threads_with_brief_locks;
}

void TurnMutex::lock() {
  if (forks_seen_ != forks) {
    static BriefMutex renewing;
    const std::scoped_lock lock(renewing);
    if (forks_seen_ != forks) std::construct_at(&mutex_);
    forks_seen_ = forks.load();
  }
  mutex_.lock();
}

}  // namespace chunkwise::internal
