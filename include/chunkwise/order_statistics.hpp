#pragma once

#include <optional>
#include <string>

#include "chunkwise/array.hpp"
#include "chunkwise/axes.hpp"
#include "chunkwise/elementwise.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

struct RankOptions {
  /// With none, the array is flattened first.
  std::optional<int> axis{};
  /// What equal values get: "average", "min", "max", "dense" or "ordinal".
  std::string method = "average";
  /// A NaN makes its whole lane NaN ("propagate"), gets the rank NaN ("omit"), or makes the
  /// evaluation throw ValueError ("raise").
  std::string nan_policy = "propagate";
};

/// Lazily, the float64 rank of each element within its lane, from 1 on.
Array rankdata(const Array& a, const RankOptions& options = {});

struct WeightedQuantileOptions {
  Axes axis{};
  bool keepdims = false;
  bool skip_nan = false;
};

/// Lazily, the least value up to which a share `q` of the weight lies: NumPy's "inverted_cdf".
/// `weights` has the array's shape, or just the reduced axes. Evaluating throws ValueError if one
/// is negative, or if those of a lane have no positive, finite sum.
Array weighted_quantile(const Array& a, const Operand& q, const Array& weights,
                        const WeightedQuantileOptions& options = {});

}  // namespace chunkwise
#pragma GCC visibility pop
