#pragma once

#include "graph/node.hpp"

namespace chunkwise::internal {

/// From each lane of `values` along `axis`, the elements that the same lane of `indices` names. The
/// shapes differ at most along that axis. The indices are int64 and may count from the end;
/// evaluating throws IndexError for one that is out of bounds.
NodePtr picked(const NodePtr& values, const NodePtr& indices, int axis);

}  // namespace chunkwise::internal
