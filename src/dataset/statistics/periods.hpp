#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dataset/labelled/axes.hpp"

namespace chunkwise::internal {

/// For each position along an axis, the number of its group. Each number below `count` occurs.
struct Groups {
  /// Numbers the distinct keys in increasing order.
  static Groups of(const std::vector<std::int64_t>& keys);

  /// The positions of each group.
  [[nodiscard]] std::vector<std::vector<std::size_t>> members() const;

  std::vector<std::int64_t> numbers;
  std::int64_t count = 0;
};

// These throw ValueError, with the choices, for an unknown period, and if a date is missing.

/// One group for each hour, day, month, season or year that has a date. December belongs to the
/// winter of the next year.
Groups consecutive_periods(const Dates& dates, const std::string& period);

/// One group for each hour of the day, or each day, "dayofyear", month or season of the year.
Groups recurring_periods(const Dates& dates, const std::string& period);

/// A rising moment to stand for each of those, all in one year, or for hours in one day.
std::vector<Nanoseconds> typical_moments(const Dates& dates, const std::string& period,
                                         const Groups& groups);

}  // namespace chunkwise::internal
