#include "base/string_table.hpp"

#include <mutex>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "base/fail.hpp"
#include "base/threads/mutexes.hpp"
#include "base/threads/thread_scopes.hpp"

namespace chunkwise {

namespace internal {

namespace {

struct Entry {
  std::string text;
  StringHandle handle;
  std::size_t holders = 0;
};

struct StringTable {
  static StringTable& instance() {
    // Never destroyed: workers may outlive static objects.
    static auto* const table = new StringTable;
    return *table;
  }

  // These two need the mutex.

  Entry& find(StringHandle handle) {
    const auto found = by_handle.find(handle);
    if (found == by_handle.end()) {
      fail<ValueError>(
          "{} is no handle of a string; those in plain memory last only as long as a StringScope",
          handle);
    }
    return found->second;
  }

  Entry& find_or_add(std::string_view text) {
    if (const auto known = by_text.find(text); known != by_text.end()) return *known->second;
    const StringHandle handle = ++last_handle;
    Entry& entry = by_handle.emplace(handle, Entry{std::string(text), handle}).first->second;
    by_text.emplace(entry.text, &entry);
    return entry;
  }

  void release(StringHandle handle) {
    const std::scoped_lock lock(mutex);
    const auto found = by_handle.find(handle);
    if (--found->second.holders != 0) return;
    by_text.erase(found->second.text);
    by_handle.erase(found);
  }

  BriefMutex mutex;
  StringHandle last_handle = 0;
  std::unordered_map<StringHandle, Entry> by_handle;
  std::unordered_map<std::string_view, Entry*> by_text;
};

}  // namespace

/// The strings that a scope holds.
class StringKeeper : public std::enable_shared_from_this<StringKeeper> {
 public:
  StringKeeper() = default;
  StringKeeper(const StringKeeper&) = delete;
  StringKeeper& operator=(const StringKeeper&) = delete;
  ~StringKeeper() {
    for (const StringHandle handle : held_) StringTable::instance().release(handle);
  }

  /// Needs the table's mutex. Returns whether it is new here, and so has one more holder.
  bool add(StringHandle handle) { return held_.insert(handle).second; }

 private:
  std::unordered_set<StringHandle> held_;
};

StringHandle intern_string(std::string_view text) {
  if (text.empty()) return 0;
  StringTable& table = StringTable::instance();
  const std::scoped_lock lock(table.mutex);
  Entry& entry = table.find_or_add(text);
  StringKeeper* keeper = thread_scopes().strings;
  if (keeper == nullptr || keeper->add(entry.handle)) ++entry.holders;
  return entry.handle;
}

std::string_view interned_string(StringHandle handle) {
  if (handle == 0) return "";
  StringTable& table = StringTable::instance();
  const std::scoped_lock lock(table.mutex);
  return table.find(handle).text;
}

std::shared_ptr<const StringHandle> share_string(StringHandle handle) {
  if (handle == 0) return std::make_shared<const StringHandle>(0);
  StringTable& table = StringTable::instance();
  std::unique_lock lock(table.mutex);
  Entry& entry = table.find(handle);
  StringKeeper* keeper = thread_scopes().strings;
  if (keeper != nullptr && keeper->add(handle)) ++entry.holders;
  ++entry.holders;
  lock.unlock();
  return {&entry.handle, [](const StringHandle* held) { StringTable::instance().release(*held); }};
}

std::size_t interned_count() {
  StringTable& table = StringTable::instance();
  const std::scoped_lock lock(table.mutex);
  return table.by_handle.size();
}

}  // namespace internal

StringScope::StringScope()
    : outer_(internal::thread_scopes().strings),
      keeper_(outer_ != nullptr ? outer_->shared_from_this()
                                : std::make_shared<internal::StringKeeper>()) {
  internal::thread_scopes().strings = keeper_.get();
}

StringScope::~StringScope() { internal::thread_scopes().strings = outer_; }

std::shared_ptr<void> StringScope::owner() const { return keeper_; }

}  // namespace chunkwise
