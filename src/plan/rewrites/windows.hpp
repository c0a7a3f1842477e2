#pragma once

#include "graph/node.hpp"

namespace chunkwise::internal {

/// If `node` sums short sliding windows, or takes their extremes: the same values as a stencil,
/// which fuses with its neighbours and needs no intermediate result. Otherwise `node`.
NodePtr unroll_windows(const NodePtr& node);

}  // namespace chunkwise::internal
