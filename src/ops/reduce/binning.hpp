#pragma once

#include <vector>

#include "graph/node.hpp"

namespace chunkwise::internal {

/// The total weight of the values in each bin. A bin holds its lower edge, and the last its upper
/// edge too. `values` have the type `T`: float, double or a 64-bit integer. `edges` do not
/// decrease. `weights` are int64 or float64, like the result; if they are null, values are counted.
template <class T>
NodePtr bin_totals(const NodePtr& values, const NodePtr& weights, std::vector<T> edges);

}  // namespace chunkwise::internal
