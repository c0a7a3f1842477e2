#pragma once

#include <optional>
#include <vector>

#include "graph/elementwise.hpp"
#include "ops/quantile/rule.hpp"
#include "plan/algorithm.hpp"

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

/// The rule for NumPy's `q` and `method`, which it checks. `q` is evaluated at once.
QuantileRule quantile_rule(const Term& q, std::string_view method, bool skip_nan);

/// The type of NumPy's quantiles of `values`. Throws TypeError if there are none.
DType quantile_type(DType values, const Term& q, const QuantileRule& rule);

// The two ways to find quantiles. Each adds a pass for `call`, whose input has values
// of 4 or 8 bytes, and returns its result.

/// Gathers a few whole lanes at a time, and selects from them in memory. Reads the input once.
PlannedPtr plan_gathered_quantiles(Plan& plan, const PlannedCall& call,
                                   const QuantileRequest& request);

/// Closes in on the quantiles with histograms. Reads the input a few times, and holds no lane.
PlannedPtr plan_counted_quantiles(Plan& plan, const PlannedCall& call,
                                  const QuantileRequest& request);

}  // namespace chunkwise::internal
