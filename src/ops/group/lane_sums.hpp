// Sums of float32 by labels that many lanes share, with one lane in each place of a vector.
#pragma once

#include <cstdint>
#include <span>

namespace chunkwise::internal {

struct LaneSums {
  /// How many lanes fill a vector. Those that are left over are added one by one.
  static constexpr std::int64_t kWidth = 8;

  /// The lanes follow each other, and each is as long as `numbers`.
  const float* values;
  std::span<const std::int32_t> numbers;
  /// A state is a sum, and if `counts` then the number of its terms. That of lane `i` and group `g`
  /// is state number `lanes[i] + g * group_step`, and `lanes` increase.
  double* states;
  std::span<const std::int64_t> lanes;
  std::int64_t group_step;
  /// The numbers that have states. All others share one more.
  std::uint32_t first;
  std::uint32_t count;
  bool counts;
  bool skips_nan;
};

void add_lanes(const LaneSums& sums);

}  // namespace chunkwise::internal
