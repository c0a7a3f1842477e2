#pragma once

#include <optional>
#include <vector>

#include "graph/node.hpp"
#include "ops/quantile/rule.hpp"

namespace chunkwise::internal {

struct QuantileRequest {
  QuantileRule rule;
  /// True for each axis that is reduced. They remain in the result, with extent 1.
  std::vector<bool> axes;
  /// Only if one axis is reduced.
  std::optional<Reduce::Labels> labels{};
};

/// Exact quantiles along a new first axis, NaN for empty lanes. `dtype` is a float type if the
/// method interpolates, and else the input's.
NodePtr quantiles(const NodePtr& input, const QuantileRequest& request, DType dtype);

}  // namespace chunkwise::internal
