#pragma once

#include <vector>

#include "graph/elementwise.hpp"

namespace chunkwise::internal {

/// The int64 counts of datetimes or timedeltas, and the times of `dtype` with those counts.
NodePtr counts_of(const NodePtr& times);
NodePtr times_of(const NodePtr& counts, DType dtype);

NodePtr is_not_a_time(const NodePtr& times);

/// Between two different types, of which one is a time and neither is a string.
NodePtr cast_time(const NodePtr& input, DType dtype);

/// `function` of operands of which one or more are times, as operations on their counts. Throws
/// TypeError where NumPy does.
NodePtr call_on_times(const Function& function, const std::vector<Term>& operands);

}  // namespace chunkwise::internal
