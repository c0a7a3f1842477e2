#pragma once

#include <functional>
#include <span>
#include <vector>

#include "graph/node.hpp"

namespace chunkwise::internal {

/// Rebuilds a graph from the sources up. `change` is given each node, on its new inputs, and
/// returns it or a node of the same shape and type. Nodes with no change below them are kept.
std::vector<NodePtr> rewritten(std::span<const NodePtr> roots,
                               const std::function<NodePtr(const NodePtr&)>& change);

}  // namespace chunkwise::internal
