#include "ops/sort/keys.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "base/scratch.hpp"
#include "support/simd_targets.hpp"

namespace chunkwise::internal {
namespace {

template <class T, class Key>
void check_against_sorting(std::int64_t length, std::mt19937& random) {
  constexpr int kColumns = KeyKernels<Key>::kColumns;
  const KeyKernels<Key> kernels = KeyKernels<Key>::best();
  const KeyCoding<Key> coding(DType::of<T>());
  Scratch scratch;
  const auto table = scratch.take_array<Key>(length * kColumns);
  for (Key& bits : table) {
    const T value = static_cast<T>(random() % 200) - 100;
    bits = std::bit_cast<Key>(value == 7 ? -std::numeric_limits<T>::quiet_NaN() : value);
  }
  std::vector<std::int64_t> ranks(length);
  std::iota(ranks.begin(), ranks.end(), 0);
  const auto sorted = scratch.take_array<Key>(table.size());
  std::vector<Key> nans(kColumns);
  kernels.sort_columns(table.data(), kColumns, ranks, coding, sorted.data(), nans.data());

  for (int column = 0; column < kColumns; ++column) {
    std::vector<Key> keys;
    std::vector<T> numbers;
    for (std::int64_t row = 0; row < length; ++row) {
      keys.push_back(table[row * kColumns + column]);
      if (!std::isnan(std::bit_cast<T>(keys.back())))
        numbers.push_back(std::bit_cast<T>(keys.back()));
    }
    std::ranges::sort(numbers);
    ASSERT_EQ(nans[column], length - std::ssize(numbers));
    ASSERT_EQ(kernels.encode(keys, coding), nans[column]);
    std::vector<Key> spare(length);
    std::vector<Key> found(length);
    EXPECT_EQ(std::ssize(kernels.keep_between(keys, 0, coding.infinity, spare.data())),
              std::ranges::count_if(numbers, [](T value) { return value >= 0; }));
    std::vector<Key> spoiled = keys;
    std::vector<Key> expected = keys;
    std::ranges::sort(expected);
    kernels.sort(spoiled, spare.data(), found.data());
    EXPECT_EQ(found, expected);
    kernels.select(keys, spare.data(), ranks, found.data());
    for (std::size_t rank = 0; rank < numbers.size(); ++rank) {
      ASSERT_EQ(std::bit_cast<T>(coding.bits_of(found[rank])), numbers[rank]);
      ASSERT_EQ(sorted[rank * kColumns + column], found[rank]);
    }
  }
}

TEST(Keys, AgreeWithSortingOnEverySimdTarget) {
  std::mt19937 random(1);
  for_each_target([&] {
    for (std::int64_t length = 1; length < 600; length += 1 + length / 16) {
      check_against_sorting<float, std::int32_t>(length, random);
      check_against_sorting<double, std::int64_t>(length, random);
    }
  });
}

}  // namespace
}  // namespace chunkwise::internal
