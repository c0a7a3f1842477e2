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

// The planner's rewrites, each in a file of its own.

/// If `node` stacks one formula of reductions over disjoint selections of the same arrays, as
/// xarray spells a groupby: the same values from reductions with labels, which read the arrays
/// once. Otherwise `node`.
NodePtr fuse_groups(const NodePtr& node);

/// If `node` sums short sliding windows, or takes their extremes: the same values as a stencil,
/// which fuses with its neighbours and needs no intermediate result. Otherwise `node`.
NodePtr unroll_windows(const NodePtr& node);

/// Enters a `change` that is tried on every node, before the planner's own. It lets an operation
/// take over patterns that it computes faster. Define it as a constant beside the operation.
class Rewrite {
 public:
  using Change = NodePtr (*)(const NodePtr& node);

  explicit Rewrite(Change change) noexcept;

  /// The node after all of them. They must not depend on their order.
  static NodePtr apply_all(NodePtr node);
};

}  // namespace chunkwise::internal
