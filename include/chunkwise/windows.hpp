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

struct EwmOptions {
  int axis = 0;
  /// Whether the weights are those of the values so far. Otherwise the mean is a plain recursion.
  bool adjust = true;
  /// Whether the weights pass over NaN. Otherwise they decay there too.
  bool ignore_na = false;
  /// With fewer values so far the result is NaN.
  std::int64_t min_periods = 0;
};

/// The running mean in which each step back multiplies the weight by `1 - alpha`, as in pandas.
Array ewm_mean(const Array& x, double alpha, const EwmOptions& options = {});

/// Replace each NaN or NaT by the last value before it, or the next after it, but only `limit` of
/// each gap.
Array ffill(const Array& x, int axis, std::optional<std::int64_t> limit = {});
Array bfill(const Array& x, int axis, std::optional<std::int64_t> limit = {});

struct GapOptions {
  /// Only so many at the start of each gap are filled.
  std::optional<std::int64_t> limit{};
  /// The increasing numbers or times at which the values lie. By default 0, 1, 2 and so on.
  std::optional<Array> coords{};
  /// A gap stays if the values around it lie further apart than this.
  std::optional<Scalar> max_gap{};
};

/// Replaces each NaN that has values on both sides by the point on the line between them.
Array interpolate_na(const Array& x, int axis, const GapOptions& options = {});

/// NumPy's `accumulate` of a ufunc, such as "maximum".
Array accumulate(const Array& x, std::string_view function, int axis = 0);

/// Runs along the positions that share a label, each group by itself. `function` is one that
/// `accumulate` takes, or "cumsum", "cumprod", "nancumsum", "nancumprod", "ffill" or "bfill".
/// `labels` is evaluated at once.
Array group_scan(const Array& x, const Array& labels, std::string_view function, int axis = 0);

}  // namespace chunkwise
#pragma GCC visibility pop
