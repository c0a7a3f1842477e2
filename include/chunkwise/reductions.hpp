#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "chunkwise/array.hpp"
#include "chunkwise/axes.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

struct ReduceOptions {
  Axes axis{};
  Flag keepdims = false;
  /// The result's type, for sums, products and moments.
  std::optional<DType> dtype{};
  /// NumPy's `ddof`, for variances and standard deviations.
  double correction = 0;
  /// A mask of the elements that count, which broadcasts to the array. Not for medians, positions
  /// and counts; the extremes need `initial` with it.
  std::optional<Array> where{};
  /// One more value for each sum, product or extreme.
  std::optional<Scalar> initial{};
};

/// The names that `reduce` knows: "sum", "nanmean", "argmax" and so on.
std::vector<std::string> reduction_names();

/// The lazy reduction of that name. The thread count never changes a bit of its result.
Array reduce(std::string_view name, const Array& a, const ReduceOptions& options = {});

// clang-format off
inline Array sum(const Array& a, const ReduceOptions& options = {}) { return reduce("sum", a, options); }
inline Array prod(const Array& a, const ReduceOptions& options = {}) { return reduce("prod", a, options); }
inline Array min(const Array& a, const ReduceOptions& options = {}) { return reduce("min", a, options); }
inline Array max(const Array& a, const ReduceOptions& options = {}) { return reduce("max", a, options); }
inline Array mean(const Array& a, const ReduceOptions& options = {}) { return reduce("mean", a, options); }
inline Array var(const Array& a, const ReduceOptions& options = {}) { return reduce("var", a, options); }
/// Call it as `chunkwise::std(a)`: before `::`, the name still means the namespace.
inline Array std(const Array& a, const ReduceOptions& options = {}) { return reduce("std", a, options); }
inline Array median(const Array& a, const ReduceOptions& options = {}) { return reduce("median", a, options); }
inline Array argmin(const Array& a, const ReduceOptions& options = {}) { return reduce("argmin", a, options); }
inline Array argmax(const Array& a, const ReduceOptions& options = {}) { return reduce("argmax", a, options); }
inline Array any(const Array& a, const ReduceOptions& options = {}) { return reduce("any", a, options); }
inline Array all(const Array& a, const ReduceOptions& options = {}) { return reduce("all", a, options); }
inline Array count_nonzero(const Array& a, const ReduceOptions& options = {}) { return reduce("count_nonzero", a, options); }
inline Array nansum(const Array& a, const ReduceOptions& options = {}) { return reduce("nansum", a, options); }
inline Array nanprod(const Array& a, const ReduceOptions& options = {}) { return reduce("nanprod", a, options); }
inline Array nanmin(const Array& a, const ReduceOptions& options = {}) { return reduce("nanmin", a, options); }
inline Array nanmax(const Array& a, const ReduceOptions& options = {}) { return reduce("nanmax", a, options); }
inline Array nanmean(const Array& a, const ReduceOptions& options = {}) { return reduce("nanmean", a, options); }
inline Array nanvar(const Array& a, const ReduceOptions& options = {}) { return reduce("nanvar", a, options); }
inline Array nanstd(const Array& a, const ReduceOptions& options = {}) { return reduce("nanstd", a, options); }
inline Array nanmedian(const Array& a, const ReduceOptions& options = {}) { return reduce("nanmedian", a, options); }
inline Array nanargmin(const Array& a, const ReduceOptions& options = {}) { return reduce("nanargmin", a, options); }
inline Array nanargmax(const Array& a, const ReduceOptions& options = {}) { return reduce("nanargmax", a, options); }
// clang-format on

/// The distance from the least value to the greatest.
Array ptp(const Array& a, const ReduceOptions& options = {});

struct QuantileOptions {
  Axes axis{};
  Flag keepdims = false;
  /// "linear", "lower", "higher", "nearest" or "midpoint".
  std::string method = "linear";
};

/// Exact quantiles. `q` is a number or an array, whose axes come first in the result.
Array quantile(const Array& a, const Operand& q, const QuantileOptions& options = {});
Array nanquantile(const Array& a, const Operand& q, const QuantileOptions& options = {});
/// The same at `q / 100`.
Array percentile(const Array& a, const Operand& q, const QuantileOptions& options = {});
Array nanpercentile(const Array& a, const Operand& q, const QuantileOptions& options = {});

struct ScanOptions {
  /// May be left out for one axis or none.
  std::optional<int> axis{};
  std::optional<DType> dtype{};
  bool include_initial = false;
};

Array cumulative_sum(const Array& a, const ScanOptions& options = {});
Array cumulative_prod(const Array& a, const ScanOptions& options = {});
/// With no axis, these flatten the array. In the last two, NaN counts as 0 or 1.
Array cumsum(const Array& a, const ScanOptions& options = {});
Array cumprod(const Array& a, const ScanOptions& options = {});
Array nancumsum(const Array& a, const ScanOptions& options = {});
Array nancumprod(const Array& a, const ScanOptions& options = {});

struct HistogramOptions {
  /// A number of equal bins, or an array of their edges.
  Operand bins = 10;
  /// If it is left out with equal bins, the array's range is computed at once. Bounds that keep
  /// their type decide that of the edges, as in NumPy.
  std::optional<std::pair<Scalar, Scalar>> range{};
  std::optional<Array> weights{};
  bool density = false;
};

struct Histogram {
  Array counts;
  Array edges;
};

Histogram histogram(const Array& a, const HistogramOptions& options = {});

/// Reduces the positions along `axis` that share a label, in one pass. The result has one position
/// for each distinct label, in increasing order. `labels` is evaluated at once.
Array group_reduce(const Array& a, const Array& labels, std::string_view reduction, int axis = 0,
                   double correction = 0);

/// Reduces boxes of `factors` elements. Where a factor does not divide its extent, `boundary` says
/// what to do with the rest: "exact" throws, "trim" drops it and "partial" reduces it.
Array coarsen(const Array& a, const Shape& factors, std::string_view reduction = "mean",
              std::string_view boundary = "exact");

}  // namespace chunkwise
#pragma GCC visibility pop
