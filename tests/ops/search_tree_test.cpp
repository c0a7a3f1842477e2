#include "ops/sort/search_tree.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <random>

#include "support/simd_targets.hpp"

namespace chunkwise::internal {
namespace {

template <class Key>
void check_against_bisection(std::size_t size, std::mt19937& random) {
  const auto draw = [&]() -> Key {
    if (random() % 20 == 0) return std::numeric_limits<Key>::max();
    if (random() % 20 == 0) return std::numeric_limits<Key>::min();
    return static_cast<Key>(random() % (2 * size)) - static_cast<Key>(size);
  };
  std::vector<Key> table(size);
  std::vector<Key> keys(1200);
  std::ranges::generate(table, draw);
  std::ranges::generate(keys, draw);
  std::ranges::sort(table);
  const SearchTree<Key> tree(table);
  for (const bool or_equal : {false, true}) {
    std::vector<Key> found = keys;
    tree.count_less(found, or_equal);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const auto equal = std::ranges::equal_range(table, keys[i]);
      ASSERT_EQ(found[i], (or_equal ? equal.end() : equal.begin()) - table.begin());
    }
  }
}

TEST(SearchTree, AgreesWithBisectionOnEverySimdTarget) {
  std::mt19937 random(1);
  for_each_target([&] {
    for (std::size_t size = 1; size < 3000; size += 1 + size / 20) {
      check_against_bisection<std::int32_t>(size, random);
      check_against_bisection<std::int64_t>(size, random);
    }
  });
}

}  // namespace
}  // namespace chunkwise::internal
