#pragma once

#include "graph/node.hpp"

namespace chunkwise::internal {

/// If `node` stacks one formula of reductions over disjoint selections of the same arrays, as
/// xarray spells a groupby: the same values from reductions with labels, which read the arrays
/// once. Otherwise `node`.
NodePtr fuse_groups(const NodePtr& node);

}  // namespace chunkwise::internal
