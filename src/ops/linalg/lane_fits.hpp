#pragma once

#include <optional>

#include "graph/node.hpp"

namespace chunkwise::internal {

/// Which singular values of a lane's own predictors count as zero.
struct Cutoff {
  /// Those up to this share of the largest.
  std::optional<double> rcond;
  /// Without `rcond`, the share is this times the number of values, or of predictors if more.
  double epsilon;
  /// Whether each predictor is first scaled to unit length, as in NumPy's `polyfit`.
  bool normalises;
};

/// Fits the values that are not NaN in each lane along the first axis of `values` to those rows of
/// the matrix `predictors`, in one read. Both are float64 and not empty, and the predictors are
/// about 1 at most. Along its first axis, the result has the coefficients and then the sum of
/// squared residuals.
NodePtr fit_lanes(const NodePtr& predictors, const NodePtr& values, const Cutoff& rule);

}  // namespace chunkwise::internal
