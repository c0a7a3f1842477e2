#pragma once

#include <exception>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/packing.hpp"
#include "cluster/messages/mailbox.hpp"
#include "cluster/messages/rank_failure.hpp"

namespace chunkwise::internal {

/// Operations that all members of a set of ranks make together, along a binomial tree: a member
/// exchanges at most log2(members) messages each way. Member 0 is the root.
class Collectives {
 public:
  /// Adds to `left` the value of the members that come next.
  using Merge = std::function<void(std::string& left, std::string_view right)>;
  static void concatenate(std::string& left, std::string_view right) { left += right; }

  /// `ranks` must hold this one. If it is empty, all ranks are members, in their order.
  explicit Collectives(Mailbox& mailbox, int tag = 0, std::vector<int> ranks = {});

  [[nodiscard]] int member() const { return member_; }
  [[nodiscard]] int size() const { return static_cast<int>(ranks_.size()); }

  /// The root's value, on all.
  std::string broadcast(std::string value);
  /// All values merged in the members' order, on the root. `merge` must not throw.
  std::string reduce(std::string value, const Merge& merge = concatenate);
  /// The same on all.
  std::string all_reduce(std::string value, const Merge& merge = concatenate);

  /// The same for any value that can be packed.
  template <class T>
  T all_reduce(const T& value, void (T::*merge)(const T&)) {
    return unpacked<T>(
        all_reduce(packed_text(value), [&](std::string& left, std::string_view right) {
          T all = unpacked<T>(left);
          (all.*merge)(unpacked<T>(right));
          left = packed_text(all);
        }));
  }

  /// In place of an `all_reduce`, without waiting: makes `value` what this member and all below it
  /// contribute, and what those below it get. Nothing can follow it.
  void walk_out(std::string_view value);

  /// `error`, with `path` and this rank in front of its message. A job of one rank names no rank.
  [[nodiscard]] RankFailure blame(const std::exception_ptr& error,
                                  std::string_view path = "") const;
  /// The failure of the first member that has one, on all.
  RankFailure first_failure(const RankFailure& mine) {
    return all_reduce(mine, &RankFailure::keep_first);
  }

  /// Runs `work` on all. If it throws on any member, all throw the same error; except that an
  /// exception which is not chunkwise's stays what it is on the rank where it arose.
  void agree(const std::function<void()>& work);
  /// Runs `work` on the root only. All get what it returns, or throw what it throws.
  template <class Work>
  auto lead(Work work) {
    if constexpr (std::is_void_v<decltype(work())>) {
      lead_packed([&] {
        work();
        return std::string();
      });
    } else {
      return unpacked<decltype(work())>(lead_packed([&] { return packed_text(work()); }));
    }
  }

 private:
  std::string lead_packed(const std::function<std::string()>& work);
  [[nodiscard]] int parent() const;
  /// The nearest first.
  [[nodiscard]] std::vector<int> children() const;
  void pass_up(std::string& value, const Merge& merge);

  Mailbox& mailbox_;
  int tag_;
  std::vector<int> ranks_;
  int member_;
};

}  // namespace chunkwise::internal
