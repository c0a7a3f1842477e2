#pragma once

#include <array>
#include <cstdint>

#include "index/index_list.hpp"

namespace chunkwise::internal {

/// The random bits of one draw: Philox4x32-10 at the counters (position, round, tag).
/// These bits are what a seed means, so they must never change.
class Philox {
 public:
  using Block = std::array<std::uint32_t, 4>;

  /// The key and the tag are the first three words at counter `draw` under the key `seed`.
  Philox(std::uint64_t seed, std::uint64_t draw);
  /// From the `words` of another: its key and its tag.
  explicit Philox(const std::array<std::uint32_t, 3>& words)
      : key_{words[0], words[1]}, tag_(words[2]) {}

  [[nodiscard]] std::array<std::uint32_t, 3> words() const { return {key_[0], key_[1], tag_}; }

  [[nodiscard]] Block at(std::int64_t position, std::uint32_t round) const;
  /// The same for each of `positions`, with SIMD.
  void fill(const Run& positions, std::uint32_t round, Block* out) const;

 private:
  std::array<std::uint32_t, 2> key_;
  std::uint32_t tag_;
};

}  // namespace chunkwise::internal
