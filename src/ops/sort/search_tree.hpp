#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace chunkwise::internal {

/// Sorted keys of 32 or 64 bits, laid out level by level so that a vector of searches goes down
/// the tree in step, and finds the upper levels in registers.
template <class Key>
class SearchTree {
 public:
  /// A larger tree would not stay in cache, and gain nothing over a bisection.
  static constexpr std::int64_t kMostKeys = (std::int64_t{1} << 15) - 1;

  explicit SearchTree(std::span<const Key> sorted);

  /// Replaces each key with how many of the tree's are less, or with `or_equal` not greater.
  /// Their number must be a multiple of 16.
  void count_less(std::span<Key> keys, bool or_equal) const;

 private:
  Key size_;
  int levels_;
  /// Level `n` has 2^n keys, and starts at that position.
  std::vector<Key> nodes_;
};

}  // namespace chunkwise::internal
