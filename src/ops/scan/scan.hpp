#pragma once

#include "graph/node.hpp"

namespace chunkwise::internal {

/// The running Fold::Sum or Fold::Product along `axis`, in the input's type and strictly in order.
NodePtr scan(const NodePtr& input, int axis, Fold fold);

}  // namespace chunkwise::internal
