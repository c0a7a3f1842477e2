#pragma once

#include "ops/quantile/quantile.hpp"
#include "plan/algorithm.hpp"

namespace chunkwise::internal {

// The two ways to find quantiles. Each adds a pass for `call`, whose input has
// values of 4 or 8 bytes, and returns its result.

/// Gathers a few whole lanes at a time, and selects from them in memory. Reads the input once.
PlannedPtr plan_gathered_quantiles(Plan& plan, const PlannedCall& call,
                                   const QuantileRequest& request);

/// Closes in on the quantiles with histograms. Reads the input a few times, and holds no lane.
PlannedPtr plan_counted_quantiles(Plan& plan, const PlannedCall& call,
                                  const QuantileRequest& request);

}  // namespace chunkwise::internal
