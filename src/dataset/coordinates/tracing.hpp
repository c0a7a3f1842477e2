#pragma once

#include <optional>
#include <vector>

#include "graph/node.hpp"

namespace chunkwise::internal {

/// Where the elements of a result come from along each axis of an array. Empty for an axis that is
/// reduced, or that an algorithm rearranges.
using Trace = std::vector<std::optional<AxisMap>>;

/// Each way in which `result` uses `operand`. Through an algorithm, axes are matched by their
/// places and extents alone, so the caller must check that their names agree.
std::vector<Trace> traces_of(const NodePtr& result, const NodePtr& operand);

}  // namespace chunkwise::internal
