#include "format/changes.hpp"

#include <map>
#include <string>

#include "base/threads/mutexes.hpp"

namespace chunkwise::internal {

namespace {

struct Registry {
  BriefMutex mutex;
  std::map<std::string, std::weak_ptr<Changes>> arrays;
  std::size_t sweep_at = 0;
};

Registry& registry() {
  static Registry instance;
  return instance;
}

}  // namespace

std::shared_ptr<Changes> changes_at(const Location& location) {
  const std::string identity = location.store->identify(location.key) + '/';
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  if (all.arrays.size() > all.sweep_at) {
    std::erase_if(all.arrays, [](const auto& entry) { return entry.second.expired(); });
    all.sweep_at = 2 * all.arrays.size() + 16;
  }
  std::weak_ptr<Changes>& known = all.arrays[identity];
  std::shared_ptr<Changes> changes = known.lock();
  if (!changes) known = changes = std::make_shared<Changes>();
  return changes;
}

void note_replaced(const Location& location) {
  const std::string prefix = location.store->identify(location.key) + '/';
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  for (auto at = all.arrays.lower_bound(prefix);
       at != all.arrays.end() && at->first.starts_with(prefix); ++at) {
    if (const std::shared_ptr<Changes> changes = at->second.lock()) {
      ++changes->replacements;
      changes->outdate_handles();
    }
  }
}

}  // namespace chunkwise::internal
