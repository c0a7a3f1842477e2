#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <ranges>
#include <thread>
#include <unordered_map>

namespace chunkwise::internal {

/// One `T` for each thread that asks. A thread finds its own again without a lock, as long as it
/// uses only a few such objects at a time.
template <class T>
class PerThread {
 public:
  T& own() {
    thread_local std::array<std::pair<std::uint64_t, T*>, 16> recent{};
    auto& [owner, value] = recent[id_ % recent.size()];
    if (owner != id_) {
      const std::scoped_lock lock(mutex_);
      value = &values_[std::this_thread::get_id()];
      owner = id_;
    }
    return *value;
  }

  /// No thread may be calling `own`.
  auto all() { return std::views::values(values_); }

 private:
  static std::uint64_t new_id() {
    static std::atomic<std::uint64_t> last = 0;
    return ++last;
  }

  /// Unlike the address, no later object has it.
  std::uint64_t id_ = new_id();
  std::mutex mutex_;
  std::unordered_map<std::thread::id, T> values_;
};

}  // namespace chunkwise::internal
