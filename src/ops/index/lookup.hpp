#pragma once

#include "graph/node.hpp"

namespace chunkwise::internal {

/// `table[indices]`, for a table with one axis that may be held in plain memory. Unlike a view, it
/// holds no list of the indices, which are int64 and may count from the end.
NodePtr look_up(const NodePtr& table, const NodePtr& indices);

}  // namespace chunkwise::internal
