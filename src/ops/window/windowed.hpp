#pragma once

#include "graph/node.hpp"

namespace chunkwise::internal {

/// Serialised expressions hold these numbers, so new ones go last.
enum class WindowStatistic : std::uint8_t {
  Sum,
  Mean,
  Min,
  Max,
  Variance,
  ArgMin,
  ArgMax,
  Median,
  WeightedSum
};

/// A statistic of the values in a window that are not NaN.
struct WindowRule {
  WindowStatistic statistic;
  /// The extent of a window along each axis.
  Coords window;
  /// With fewer values the result is NaN.
  std::int64_t min_count = 1;
  /// What a variance takes from the count.
  double correction = 0;
  /// By how much a step along each axis raises the position that ArgMin and ArgMax give.
  Coords position_steps = Coords(window.size(), 0);

  /// Along how many axes a window is longer than one element.
  [[nodiscard]] int long_axes() const {
    return window.size() - static_cast<int>(std::ranges::count(window, 1));
  }

  [[nodiscard]] int longest_axis() const {
    return static_cast<int>(std::ranges::max_element(window) - window.begin());
  }
};

/// The statistic of each window that fits `input`, as `dtype`, once the input is grown by `before`
/// and `after` NaN along each axis. Both must be less than the window. The input is real.
NodePtr windowed(const NodePtr& input, const WindowRule& rule, const Coords& before,
                 const Coords& after, DType dtype);

/// The float64 sum of each window that fits `input` times `weights`, which have the shape of a
/// window. NaN is not skipped. Only rewrites make this node, so it is never serialised.
NodePtr weighted_windows(const NodePtr& input, const NodePtr& weights);

}  // namespace chunkwise::internal
