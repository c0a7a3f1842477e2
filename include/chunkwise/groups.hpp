#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "chunkwise/array.hpp"
#include "chunkwise/axes.hpp"
#include "chunkwise/elementwise.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

struct GroupReduceOptions {
  /// The axes that are reduced. The labels have just these, in this order, or all of the array's.
  /// By default the first for labels of one axis. Labels of more go by their dimensions' names, or
  /// else have the last axes.
  Axes axis{};
  /// A count `n` for the labels from 0 to `n - 1`, or the wanted labels in increasing order. Other
  /// labels are left out. Without it, the labels are read at once to find the distinct ones.
  std::optional<Operand> groups{};
  /// The result of a group that has no element.
  std::optional<Scalar> fill_value{};
  /// For "quantile" and "nanquantile". The axes of `q` come first in the result.
  std::optional<Operand> q{};
  std::string method = "linear";
  /// NumPy's `ddof`, for variances and standard deviations.
  double correction = 0;
};

/// Lazily reduces the elements that share a label. One axis of groups stands where the first of the
/// reduced axes stood. `reduction` is one of `reduction_names`, "count" (of what is not NaN),
/// "first", "last", "quantile", or one of the last three after "nan".
Array group_reduce(const Array& a, const Array& labels, std::string_view reduction,
                   const GroupReduceOptions& options);

/// How often each number from 0 on occurs in `x`, or the total of its weights. The counts are lazy,
/// but `x` is read at once for their length.
Array bincount(const Array& x, const std::optional<Array>& weights = {},
               std::int64_t minlength = 0);

/// Lazily, the number of the bin that holds each value. `bins` are edges that increase or decrease,
/// and are read at once. A bin holds its lesser edge, or with `right` its greater.
Array digitize(const Array& x, const Array& bins, bool right = false);

}  // namespace chunkwise
#pragma GCC visibility pop
