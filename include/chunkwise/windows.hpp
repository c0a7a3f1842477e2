#pragma once

#include <optional>
#include <string_view>

#include "chunkwise/array.hpp"
#include "chunkwise/axes.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

struct RollingOptions {
  /// One for each extent of the window.
  Axes axis = 0;
  /// Otherwise a window ends at its position.
  bool center = false;
  /// With fewer values the result is NaN. By default it is the size of the window.
  std::optional<std::int64_t> min_periods{};
  /// NumPy's `ddof`, for "var" and "std".
  double correction = 0;
};

/// Reduces the window at each position, skipping NaN. `reduction` is "sum", "mean", "var", "std",
/// "min", "max", "count", "argmin", "argmax" or "median".
Array rolling(const Array& x, const Shape& window, std::string_view reduction = "mean",
              const RollingOptions& options = {});

}  // namespace chunkwise
#pragma GCC visibility pop
