#include "store/remote/lease_watch.hpp"

#include <algorithm>
#include <mutex>
#include <random>
#include <set>

#include "base/fail.hpp"
#include "base/threads/per_process.hpp"
#include "store/background.hpp"

namespace chunkwise::internal {

namespace {

struct DeadKeys {
  std::mutex mutex;
  std::set<std::string> keys;
};

bool is_known_dead(const std::string& key) {
  auto& dead = per_process<DeadKeys>();
  const std::scoped_lock lock(dead.mutex);
  return dead.keys.contains(key);
}

}  // namespace

void LeaseWatch::note_dead(const std::string& key) {
  auto& dead = per_process<DeadKeys>();
  const std::scoped_lock lock(dead.mutex);
  dead.keys.insert(key);
}

bool LeaseWatch::is_alive(const Bucket::DatedKey& key, bool is_patient) {
  if (key.age > kDeadLeaseAge || is_known_dead(key.key)) return false;
  const Sighting now{key.size, Clock::now()};
  Sighting& first = seen_.try_emplace(key.key, now).first->second;
  if (first.size != key.size) {
    if (!is_patient) {
      fail<StaleError>("another writer is at work on {}; try again when it has finished", shown_);
    }
    first = now;
  }
  return now.since - first.since <= kDeadLeaseAge;
}

bool LeaseWatch::any_alive(const std::vector<Bucket::DatedKey>& keys, bool is_patient) {
  // It looks at all of them, so that their times run together.
  return std::ranges::count_if(keys, [&](const auto& key) { return is_alive(key, is_patient); }) !=
         0;
}

void LeaseWatch::pause() {
  std::random_device device;
  sleep_or_stop(std::chrono::milliseconds(1 + device() % (32U << pauses_)));
  pauses_ = std::min(pauses_ + 1, 5);
}

}  // namespace chunkwise::internal
