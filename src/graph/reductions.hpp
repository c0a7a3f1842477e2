#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "graph/node.hpp"

namespace chunkwise::internal {

struct ReductionRequest {
  /// True for each axis that is reduced. They remain in the result, with extent 1.
  std::vector<bool> axes;
  std::optional<DType> dtype{};
  double correction = 0;
  std::optional<Reduce::Labels> labels{};
};

/// The reductions that fold: all of NumPy's but medians and quantiles.
std::vector<std::string_view> fold_names();

/// The reduction of that name, with NumPy's types and errors.
NodePtr fold(std::string_view name, const NodePtr& input, const ReductionRequest& request);

/// The type of NumPy's sum or product of `dtype`.
DType sum_type(DType dtype);

// The reductions that kernels have for real numbers only, made of those. `name` is one of
// `fold_names()` and `kind` is its fold.

/// Variances, extremes and their positions.
NodePtr fold_complex(std::string_view name, Fold kind, const NodePtr& input,
                     const ReductionRequest& request);

/// Extremes and their positions, and sums and means of timedeltas. Throws TypeError for the rest.
NodePtr fold_times(std::string_view name, Fold kind, const NodePtr& input,
                   const ReductionRequest& request);

}  // namespace chunkwise::internal
