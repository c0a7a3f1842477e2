#pragma once

#include <utility>

namespace chunkwise::internal {

/// What a thread is doing: its own work, or a share of another activity's, which waits for it.
/// Unlike a thread's id, this tells that a user's function on a worker runs within its caller.
class Activity {
 public:
  /// This thread works for `whole` while the object lives.
  explicit Activity(const Activity* whole)
      : whole_(whole), before_(std::exchange(innermost, this)) {}
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity() { innermost = before_; }

  static const Activity* current() {
    thread_local const Activity own;
    return innermost != nullptr ? innermost : &own;
  }

  /// Whether this is `other` or a share of it, at any depth. `other` may have ended.
  [[nodiscard]] bool is_within(const Activity* other) const {
    const Activity* next = this;
    while (next != nullptr && next != other) next = next->whole_;
    return next != nullptr;
  }

 private:
  Activity() = default;

  static inline thread_local const Activity* innermost = nullptr;

  const Activity* whole_ = nullptr;
  const Activity* before_ = nullptr;
};

}  // namespace chunkwise::internal
