#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "chunkwise/array.hpp"
#include "dataset/statistics/periods.hpp"

namespace chunkwise::internal {

// The statistics of a dataset, of arrays of real numbers whose missing values are NaN. Results keep
// the reduced axes, and have no names or attributes.

struct NamedStatistic {
  /// Throws ValueError, with the choices, for an unknown name.
  static NamedStatistic parse(std::string_view text);

  /// "mean", "sum", "min", "max", "std", "var", "median", "count", "trend" or "percentile".
  std::string name;
  double percent = 0;
};

/// Which elements give each element of a result.
struct ReducedLanes {
  /// True for each axis that is reduced.
  std::vector<bool> axes;
  /// If not null, one of those keeps a position for each group.
  const Groups* groups = nullptr;
  int grouped_axis = 0;
};

/// Any but a trend. Where no value is left, a count is 0 and the others are NaN.
Array statistic_of(const Array& values, const NamedStatistic& statistic, const ReducedLanes& lanes);

/// A mean, sum, variance or standard deviation. `weights` broadcasts to `values`.
Array weighted_statistic_of(const Array& values, const NamedStatistic& statistic,
                            const ReducedLanes& lanes, const Array& weights);

/// One result for each run of `window` positions that lies within the axis.
Array running_statistic_of(const Array& values, const NamedStatistic& statistic, int axis,
                           std::int64_t window);

/// The least-squares line of each lane. It is NaN for fewer than two values.
struct Trend {
  Array slope;
  /// The line's values, in the shape of those that were fitted.
  Array line;
};

/// Along one axis, on which the values lie at `places`.
Trend trend_of(const Array& values, std::vector<double> places, const ReducedLanes& lanes);

/// The numbers in plain memory. Blocks of their own, such as one for a whole time axis, would make
/// a pass take as much at a time of the values that they meet, and so on one thread.
Array in_plain_memory(std::vector<double> numbers, const Shape& shape);

/// A result, repeated so that it broadcasts to the values that it was made of.
Array spread_over(const Array& result, const ReducedLanes& lanes);

}  // namespace chunkwise::internal
