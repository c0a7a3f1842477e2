#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "chunkwise/dtype.hpp"

namespace chunkwise::internal {

/// Turns the bits of a value into a key: a signed integer of the same size that sorts as the value
/// does. Every NaN becomes the greatest key.
template <class Key>
struct KeyCoding {
  explicit KeyCoding(DType dtype) {
    if (dtype.is_unsigned()) flip = std::numeric_limits<Key>::min();
    if (!dtype.is_float()) return;
    magnitude = std::numeric_limits<Key>::max();
    infinity = static_cast<Key>(sizeof(Key) == 4 ? 0x7F800000 : 0x7FF0000000000000);
  }

  [[nodiscard]] Key bits_of(Key key) const { return key ^ flip ^ (key < 0 ? magnitude : 0); }

  Key flip = 0;
  /// Both are 0 for integers.
  Key magnitude = 0;
  Key infinity = 0;
};

/// Vectorised routines on keys of 32 or 64 bits.
template <class Key>
struct KeyKernels {
  /// How many columns `sort_columns` takes: a cache line.
  static constexpr int kColumns = 64 / sizeof(Key);

  /// Replaces values with their keys, and returns how many were NaN.
  std::int64_t (*encode)(std::span<Key> values, const KeyCoding<Key>& coding);

  /// Takes kColumns values from each of the `rows` of a table whose rows are `pitch` values apart.
  /// Writes their keys to `sorted` with each column in increasing order, and each column's count of
  /// NaN to `nans`.
  void (*sort_columns)(const Key* table, std::int64_t pitch, std::span<const std::int64_t> rows,
                       const KeyCoding<Key>& coding, Key* sorted, Key* nans);

  /// Writes to `found` the keys that sorting would put at `ranks`, which increase. Spoils `keys`
  /// and as many at `spare`.
  void (*select)(std::span<Key> keys, Key* spare, std::span<const std::int64_t> ranks, Key* found);

  /// Writes `keys` to `sorted` in increasing order. Spoils `keys` and as many at `spare`.
  void (*sort)(std::span<Key> keys, Key* spare, Key* sorted);

  /// The keys from `low` to `high`, both included, in `room` for as many as there are in all.
  std::span<Key> (*keep_between)(std::span<const Key> keys, Key low, Key high, Key* room);

  /// Those for this CPU.
  static KeyKernels best();
};

}  // namespace chunkwise::internal
