#include "store/files/unsynced.hpp"

#include <algorithm>
#include <mutex>
#include <set>

#include "base/threads/mutexes.hpp"

namespace chunkwise::internal {

namespace {

struct Folders {
  BriefMutex mutex;
  std::multiset<std::string> prefixes;
};

Folders& folders() {
  static auto* const all = new Folders;  // Threads may still write while the process exits.
  return *all;
}

}  // namespace

UnsyncedFolder::UnsyncedFolder(const std::string& path) : prefix_(path + "/") {
  const std::scoped_lock lock(folders().mutex);
  folders().prefixes.insert(prefix_);
}

UnsyncedFolder::~UnsyncedFolder() {
  const std::scoped_lock lock(folders().mutex);
  folders().prefixes.erase(folders().prefixes.find(prefix_));
}

bool UnsyncedFolder::holds(std::string_view file) {
  const std::scoped_lock lock(folders().mutex);
  return std::ranges::any_of(folders().prefixes,
                             [&](const std::string& prefix) { return file.starts_with(prefix); });
}

}  // namespace chunkwise::internal
