#include "ops/sort/keys.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/sort/keys.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "ops/compress-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::HWY_NAMESPACE {
namespace {

template <class Key>
using Tag = hn::CappedTag<Key, KeyKernels<Key>::kColumns>;

/// Writes the keys of one vector, and returns where the values were NaN.
template <class D, class Key>
HWY_INLINE auto encode_vector(D d, const Key* values, const KeyCoding<Key> coding, Key* keys) {
  const auto bits = hn::LoadU(d, values);
  const auto magnitude = hn::Set(d, coding.magnitude);
  const auto is_nan = hn::Gt(hn::And(bits, magnitude), hn::Set(d, coding.infinity));
  const auto key = hn::Xor(hn::Xor(bits, hn::Set(d, coding.flip)),
                           hn::And(hn::BroadcastSignBit(bits), magnitude));
  hn::StoreU(hn::IfThenElse(is_nan, magnitude, key), d, keys);
  return is_nan;
}

template <class Key>
std::int64_t encode(std::span<Key> values, const KeyCoding<Key>& given) {
  const KeyCoding<Key> coding = given;
  const Tag<Key> d;
  const hn::CappedTag<Key, 1> one;
  std::size_t nans = 0;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= values.size(); i += hn::Lanes(d)) {
    nans += hn::CountTrue(d, encode_vector(d, &values[i], coding, &values[i]));
  }
  for (; i < values.size(); ++i) {
    nans += hn::CountTrue(one, encode_vector(one, &values[i], coding, &values[i]));
  }
  return static_cast<std::int64_t>(nans);
}

template <class Key>
HWY_INLINE void order_rows(Key* lesser, Key* greater) {
  const Tag<Key> d;
#pragma GCC unroll 4
  for (std::size_t column = 0; column < KeyKernels<Key>::kColumns; column += hn::Lanes(d)) {
    const auto a = hn::Load(d, lesser + column);
    const auto b = hn::Load(d, greater + column);
    hn::Store(hn::Min(a, b), d, lesser + column);
    hn::Store(hn::Max(a, b), d, greater + column);
  }
}

template <class Key>
void sort_columns(const Key* table, std::int64_t pitch, std::span<const std::int64_t> rows,
                  const KeyCoding<Key>& given, Key* sorted, Key* nans) {
  constexpr std::size_t kColumns = KeyKernels<Key>::kColumns;
  const KeyCoding<Key> coding = given;
  const Tag<Key> d;
  const std::size_t count = rows.size();
  for (std::size_t column = 0; column < kColumns; column += hn::Lanes(d)) {
    auto seen = hn::Zero(d);
    for (std::size_t i = 0; i < count; ++i) {
      const auto is_nan = encode_vector(d, table + rows[i] * pitch + column, coding,
                                        sorted + i * kColumns + column);
      seen = hn::Sub(seen, hn::VecFromMask(d, is_nan));
    }
    hn::StoreU(seen, d, nans + column);
  }

  // Batcher's merge exchange, which sorts any number of rows with no branch on their values.
  const std::size_t half = std::bit_ceil(count) / 2;
  for (std::size_t bit = half; bit > 0; bit /= 2) {
    const auto exchange = [&](std::size_t first, std::size_t distance) HWY_ATTR {
      // `row` runs through the numbers in which `bit` is as in `first`.
      for (std::size_t k = 1, row = first; row + distance < count; ++k) {
        order_rows(sorted + row * kColumns, sorted + (row + distance) * kColumns);
        row = first + k + (k & -bit);
      }
    };
    exchange(0, bit);
    for (std::size_t span = half; span > bit; span /= 2) exchange(bit, span - bit);
  }
}

template <class Key>
Key middle_of(Key a, Key b, Key c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

template <class Key>
Key choose_pivot(std::span<const Key> keys) {
  // Steps of the golden ratio do not fall in with any period of the data.
  const auto sample = [&](std::size_t i) { return keys[(keys.size() * (i * 633 % 1024)) / 1024]; };
  const auto of_three = [&](std::size_t i) {
    return middle_of(sample(i), sample(i + 1), sample(i + 2));
  };
  return middle_of(of_three(1), of_three(4), of_three(7));
}

/// Moves the keys below `pivot` to `lesser` and those above it to the front, and counts both.
template <class Key>
std::pair<std::size_t, std::size_t> split(std::span<Key> keys, Key pivot, Key* lesser) {
  const Tag<Key> d;
  const auto pivots = hn::Set(d, pivot);
  std::size_t below = 0;
  std::size_t above = 0;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= keys.size(); i += hn::Lanes(d)) {
    const auto some = hn::LoadU(d, &keys[i]);
    const auto is_below = hn::Lt(some, pivots);
    const auto is_above = hn::Gt(some, pivots);
    hn::StoreU(compressed(d, some, is_below), d, lesser + below);
    hn::StoreU(compressed(d, some, is_above), d, &keys[above]);
    below += hn::CountTrue(d, is_below);
    above += hn::CountTrue(d, is_above);
  }
  for (; i < keys.size(); ++i) {
    const Key key = keys[i];
    lesser[below] = keys[above] = key;
    below += key < pivot ? 1 : 0;
    above += key > pivot ? 1 : 0;
  }
  return {below, above};
}

/// `first` is the rank of the least of `keys`. After `splits_left`, the pivots have been too poor.
template <class Key>
void select_from(std::span<Key> keys, Key* spare, std::int64_t first,
                 std::span<const std::int64_t> ranks, Key* found, int splits_left) {
  constexpr std::size_t kFewKeys = 8;
  if (ranks.empty()) return;
  if (keys.size() <= kFewKeys || splits_left == 0) {
    std::ranges::sort(keys);
    for (const std::int64_t rank : ranks) *found++ = keys[rank - first];
    return;
  }
  const Key pivot = choose_pivot<Key>(keys);
  const auto [below, above] = split(keys, pivot, spare);
  const auto first_above = first + static_cast<std::int64_t>(keys.size() - above);
  const auto ranks_before = [&](std::int64_t rank) {
    return std::ranges::lower_bound(ranks, rank) - ranks.begin();
  };
  const auto begin = ranks_before(first + static_cast<std::int64_t>(below));
  const auto end = ranks_before(first_above);
  std::fill(found + begin, found + end, pivot);
  select_from<Key>({spare, below}, keys.data() + above, first, ranks.first(begin), found,
                   splits_left - 1);
  select_from(keys.first(above), spare, first_above, ranks.subspan(end), found + end,
              splits_left - 1);
}

template <class Key>
void select_ranks(std::span<Key> keys, Key* spare, std::span<const std::int64_t> ranks,
                  Key* found) {
  select_from(keys, spare, 0, ranks, found, 2 * static_cast<int>(std::bit_width(keys.size())));
}

/// Orders each key of `kVectors` vectors with the one whose position differs in the bits `flips`.
template <std::size_t kVectors, class Key>
HWY_INLINE void order_pairs(Key* keys, std::size_t flips) {
  const Tag<Key> d;
  const std::size_t lanes = hn::Lanes(d);
  const std::size_t highest = std::bit_floor(flips);
  const auto places = hn::Iota(d, 0);
  const auto partners =
      hn::IndicesFromVec(d, hn::Xor(places, hn::Set(d, static_cast<Key>(flips % lanes))));
  const auto is_later = hn::TestBit(places, hn::Set(d, static_cast<Key>(highest)));
#pragma GCC unroll 8
  for (std::size_t vector = 0; vector < kVectors; ++vector) {
    if ((vector * lanes & highest) != 0) continue;
    Key* other = keys + (vector ^ flips / lanes) * lanes;
    const auto a = hn::Load(d, keys + vector * lanes);
    const auto b = hn::TableLookupLanes(hn::Load(d, other), partners);
    if (flips >= lanes) hn::Store(hn::TableLookupLanes(hn::Max(a, b), partners), d, other);
    hn::Store(hn::IfThenElse(is_later, hn::Max(a, b), hn::Min(a, b)), d, keys + vector * lanes);
  }
}

/// Batcher's bitonic network, for keys that fit `kVectors` vectors.
template <std::size_t kVectors, class Key>
void sort_few(std::span<const Key> keys, Key* sorted) {
  const Tag<Key> d;
  const std::size_t size = kVectors * hn::Lanes(d);
  alignas(64) std::array<Key, kVectors * KeyKernels<Key>::kColumns> padded;
  for (std::size_t i = 0; i < size; i += hn::Lanes(d))
    hn::Store(hn::Set(d, std::numeric_limits<Key>::max()), d, &padded[i]);
  std::ranges::copy(keys, padded.begin());
  const int levels = std::countr_zero(size);
#pragma GCC unroll 8
  for (int level = 1; level <= levels; ++level) {
    order_pairs<kVectors>(padded.data(), (std::size_t{1} << level) - 1);
#pragma GCC unroll 8
    for (int bit = level - 2; bit >= 0; --bit)
      order_pairs<kVectors>(padded.data(), std::size_t{1} << bit);
  }
  std::copy_n(padded.begin(), keys.size(), sorted);
}

/// Highway 1.0 has a sort too. But it makes a system call for random numbers each time, and its
/// splits compress straight to memory, which takes AMD's Zen 4 ten times as long.
template <class Key>
void sort_from(std::span<Key> keys, Key* spare, Key* sorted, int splits_left) {
  if (keys.size() <= 2 * hn::Lanes(Tag<Key>())) return sort_few<2, Key>(keys, sorted);
  if (keys.size() <= 8 * hn::Lanes(Tag<Key>())) return sort_few<8, Key>(keys, sorted);
  if (splits_left == 0) {
    std::ranges::sort(keys);
    std::ranges::copy(keys, sorted);
    return;
  }
  const Key pivot = choose_pivot<Key>(keys);
  const auto [below, above] = split(keys, pivot, spare);
  Key* greater = sorted + keys.size() - above;
  std::fill(sorted + below, greater, pivot);
  if (below != 0) sort_from<Key>({spare, below}, keys.data() + above, sorted, splits_left - 1);
  if (above != 0) sort_from(keys.first(above), spare, greater, splits_left - 1);
}

template <class Key>
void sort_keys(std::span<Key> keys, Key* spare, Key* sorted) {
  sort_from(keys, spare, sorted, 2 * static_cast<int>(std::bit_width(keys.size())));
}

template <class Key>
std::span<Key> keep_between(std::span<const Key> keys, Key low, Key high, Key* room) {
  const Tag<Key> d;
  std::size_t kept = 0;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= keys.size(); i += hn::Lanes(d)) {
    const auto some = hn::LoadU(d, &keys[i]);
    const auto inside =
        hn::Not(hn::Or(hn::Lt(some, hn::Set(d, low)), hn::Gt(some, hn::Set(d, high))));
    hn::StoreU(compressed(d, some, inside), d, room + kept);
    kept += hn::CountTrue(d, inside);
  }
  for (; i < keys.size(); ++i) {
    if (keys[i] >= low && keys[i] <= high) room[kept++] = keys[i];
  }
  return {room, kept};
}

template <class Key>
KeyKernels<Key> key_kernels() {
  return {encode<Key>, sort_columns<Key>, select_ranks<Key>, sort_keys<Key>, keep_between<Key>};
}

void all_key_kernels(KeyKernels<std::int32_t>* narrow, KeyKernels<std::int64_t>* wide) {
  *narrow = key_kernels<std::int32_t>();
  *wide = key_kernels<std::int64_t>();
}

}  // namespace
}  // namespace chunkwise::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chunkwise::internal {

HWY_EXPORT(all_key_kernels);

template <class Key>
KeyKernels<Key> KeyKernels<Key>::best() {
  std::pair<KeyKernels<std::int32_t>, KeyKernels<std::int64_t>> both{};
  HWY_DYNAMIC_DISPATCH(all_key_kernels)(&both.first, &both.second);
  return std::get<KeyKernels>(both);
}
template struct KeyKernels<std::int32_t>;
template struct KeyKernels<std::int64_t>;

}  // namespace chunkwise::internal
#endif
