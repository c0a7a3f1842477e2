// Sums of float32 by labels that many lanes share, with one lane in each place of a vector.
#pragma once

#include <cstdint>
#include <span>

namespace chunkwise::internal {

struct LaneSums {
  /// How many lanes fill a vector. Those that are left over are added one by one.
  static constexpr std::int64_t kWidth = 8;

  /// Each lane is as long as `numbers`. They follow each other, unless they lie `side_by_side`.
  const float* values;
  bool side_by_side;
  std::span<const std::int32_t> numbers;
  /// A state is a sum, and if `counts` then the number of its terms. That of lane `i` and group `g`
  /// is state number `first_state(i) + g * group_step`.
  double* states;
  std::int64_t lane_count;
  /// They increase. Empty stands for 0, 1, 2 and so on.
  std::span<const std::int64_t> first_states;
  std::int64_t group_step;
  /// The numbers that have states. All others share one more.
  std::uint32_t first;
  std::uint32_t count;
  bool counts;
  bool skips_nan;

  [[nodiscard]] std::int64_t first_state(std::int64_t lane) const {
    return first_states.empty() ? lane : first_states[lane];
  }
};

void add_lanes(const LaneSums& sums);

}  // namespace chunkwise::internal
