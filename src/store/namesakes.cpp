#include "store/namesakes.hpp"

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>

#include "base/threads/activity.hpp"
#include "base/threads/per_process.hpp"
#include "store/background.hpp"

namespace chunkwise::internal {

namespace {

struct Writer {
  /// The URL without its scheme, which has several spellings.
  std::string place;
  /// Empty for a store that is shared.
  std::string client;
  const Activity* activity;

  /// A write within a write must not wait for itself, on whichever worker it runs.
  [[nodiscard]] bool waits_for(const Writer& other) const {
    return place == other.place && client != other.client && !activity->is_within(other.activity);
  }
};

struct Writers {
  std::mutex mutex;
  std::condition_variable one_has_ended;
  std::list<Writer> at_work;
};

}  // namespace

std::shared_ptr<void> exclude_namesakes(const Store& store, const std::string& key) {
  if (!store.traits().has_latency) return nullptr;
  const std::string identity = store.identify(key);
  const std::size_t space = identity.find(' ');
  const std::size_t scheme_end = identity.find("://", space);
  if (scheme_end == std::string::npos) return nullptr;
  const Writer writer{identity.substr(scheme_end),
                      store.traits().is_shared ? "" : identity.substr(0, scheme_end),
                      Activity::current()};

  Writers& all = per_process<Writers>();
  std::unique_lock lock(all.mutex);
  const auto is_free = [&] {
    return std::ranges::none_of(all.at_work,
                                [&](const Writer& other) { return writer.waits_for(other); });
  };
  while (!all.one_has_ended.wait_for(lock, kStopInterval, is_free)) {
    lock.unlock();
    check_stop();
    lock.lock();
  }
  const auto entry = all.at_work.insert(all.at_work.end(), writer);
  lock.unlock();
  return {nullptr, [&all, entry](void*) {
            const std::scoped_lock ending(all.mutex);
            all.at_work.erase(entry);
            all.one_has_ended.notify_all();
          }};
}

}  // namespace chunkwise::internal
