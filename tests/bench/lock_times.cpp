// Preloaded by the race `serial-share`, to add up how long each mutex of the process is held.

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>

namespace {

using Clock = std::chrono::steady_clock;

/// Only the holder of the mutex changes its record.
struct alignas(64) Record {
  std::atomic<const pthread_mutex_t*> mutex;
  pthread_t last_holder;
  bool is_shared;
  int depth;
  Clock::time_point since;
  Clock::duration held;
};

std::array<Record, 1 << 16> records;

Record& record_of(const pthread_mutex_t* mutex) {
  for (std::size_t place = reinterpret_cast<std::uintptr_t>(mutex) * 0x9E3779B97F4A7C15 >> 48U;;
       place = (place + 1) % records.size()) {
    const pthread_mutex_t* found = records[place].mutex;
    if (found == nullptr && records[place].mutex.compare_exchange_strong(found, mutex))
      found = mutex;
    if (found == mutex) return records[place];
  }
}

int begin_hold(const pthread_mutex_t* mutex, int status) {
  Record& record = record_of(mutex);
  if (status != 0 || record.depth++ != 0) return status;
  const pthread_t self = pthread_self();
  record.is_shared = record.is_shared || (record.last_holder != 0 && record.last_holder != self);
  record.last_holder = self;
  record.since = Clock::now();
  return status;
}

void end_hold(const pthread_mutex_t* mutex) {
  const Clock::time_point now = Clock::now();
  Record& record = record_of(mutex);
  if (record.depth > 0 && --record.depth == 0) record.held += now - record.since;
}

template <auto& function>
auto* original(const char* name) {
  static auto* const found = reinterpret_cast<decltype(&function)>(dlsym(RTLD_NEXT, name));
  return found;
}

/// A thread that waits for a condition does not hold the mutex meanwhile.
template <class Wait>
int without_hold(const pthread_mutex_t* mutex, Wait wait) {
  end_hold(mutex);
  const int status = wait();
  begin_hold(mutex, 0);
  return status;
}

}  // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names
extern "C" {

int pthread_mutex_lock(pthread_mutex_t* mutex) {
  return begin_hold(mutex, original<pthread_mutex_lock>(__func__)(mutex));
}

int pthread_mutex_trylock(pthread_mutex_t* mutex) {
  return begin_hold(mutex, original<pthread_mutex_trylock>(__func__)(mutex));
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) {
  end_hold(mutex);
  return original<pthread_mutex_unlock>(__func__)(mutex);
}

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  auto* wait = original<pthread_cond_wait>(__func__);
  return without_hold(mutex, [&] { return wait(condition, mutex); });
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* end) {
  auto* wait = original<pthread_cond_timedwait>(__func__);
  return without_hold(mutex, [&] { return wait(condition, mutex, end); });
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* end) {
  auto* wait = original<pthread_cond_clockwait>(__func__);
  return without_hold(mutex, [&] { return wait(condition, mutex, clock, end); });
}

/// The most seconds for which several threads have held any one mutex, since the last call.
double busiest_lock_seconds() {
  Clock::duration most{};
  for (Record& record : records) {
    if (record.is_shared) most = std::max(most, record.held);
    record.held = {};
    record.is_shared = false;
    record.last_holder = 0;
  }
  return std::chrono::duration<double>(most).count();
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
