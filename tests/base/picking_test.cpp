#include "base/picking.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "base/strided.hpp"
#include "support/simd_targets.hpp"

namespace chunkwise::internal {
namespace {

// Sources have their exact sizes, so that AddressSanitizer sees any read past them.

Bytes noise(std::int64_t size, std::mt19937& random) {
  Bytes bytes(size);
  std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random()); });
  return bytes;
}

void check_random_picks(std::int64_t item, std::mt19937& random) {
  const auto below = [&](std::int64_t limit) {
    return static_cast<std::int64_t>(random() % limit);
  };
  const std::int64_t rows = 1 + below(9);
  const std::int64_t reach = 1 + below(7);
  const std::int64_t unit = below(8) == 0 ? 1 : item;
  std::vector<Offsets> elements(1 + below(70));
  Offsets most{-item, 0};
  for (std::int64_t i = 0; i < std::ssize(elements); ++i) {
    most.to += below(50) == 0 ? 2 * item : item;
    elements[i] = {most.to, (i * reach / 2 + below(2 * reach)) * unit};
    most.from = std::max(most.from, elements[i].from);
  }
  const Offsets step{most.to + item, most.from + item};
  const Bytes from = noise(rows * step.from, random);
  Bytes to = noise(rows * step.to, random);
  Bytes expected = to;
  for (std::int64_t row = 0; row < rows; ++row) {
    for (const Offsets one : elements) {
      std::memcpy(&expected[row * step.to + one.to], &from[row * step.from + one.from], item);
    }
  }
  pick_columns({to.data(), step.to}, {from.data(), step.from}, rows, elements, item);
  ASSERT_TRUE(to == expected);
}

void check_strided_copy(std::int64_t item, std::int64_t columns, std::int64_t step,
                        std::mt19937& random) {
  constexpr std::int64_t kRows = 5;
  const std::int64_t last = (columns - 1) * std::abs(step) * item;
  Bytes from = noise(kRows * (last + item), random);
  const Strided source{&from[step < 0 ? last : 0], {last + item, step * item}};
  Bytes to(kRows * columns * item);
  copy_strided({to.data(), {columns * item, item}}, source, {kRows, columns}, item);
  for (std::int64_t i = 0; i < kRows * columns; ++i) {
    ASSERT_EQ(std::memcmp(&to[i * item], source.at({i / columns, i % columns}).data, item), 0);
  }
}

TEST(Picking, MovesWhatALoopWouldOnEverySimdTarget) {
  std::mt19937 random(1);
  for_each_target([&] {
    for (const std::int64_t item : {1, 2, 4, 8, 12, 16, 32, 128}) {
      for (int round = 0; round < 200; ++round) check_random_picks(item, random);
      for (const std::int64_t columns : {8, 15, 16, 17, 64, 128, 129, 300}) {
        for (const std::int64_t step : {-5, -4, -2, -1, 2, 3, 4, 5}) {
          check_strided_copy(item, columns, step, random);
        }
      }
    }
  });
}

}  // namespace
}  // namespace chunkwise::internal
