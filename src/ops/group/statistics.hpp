// The reductions of groups by name. Results have the groups in place of the reduced axes.
#pragma once

#include <string_view>

#include "ops/group/scatter.hpp"
#include "ops/quantile/rule.hpp"

namespace chunkwise::internal {

/// The reduction of that name as a scatter, with NumPy's type. Null if there is none for the name
/// and the input's type. An empty group gets the identity, or NaN, or the position -1; failing
/// those, any value.
NodePtr scattered_reduction(std::string_view name, const NodePtr& input, const Grouping& grouping,
                            double correction);

/// Quantiles along a new first axis, by sorting the lanes, so that neither they nor the labels
/// need fit in memory. `dtype` is as for `quantiles`. An empty group gets NaN, or any integer.
NodePtr sorted_group_quantiles(const NodePtr& input, const Grouping& grouping,
                               const QuantileRule& rule, DType dtype);

}  // namespace chunkwise::internal
