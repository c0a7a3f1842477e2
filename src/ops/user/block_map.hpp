#pragma once

#include <vector>

#include "chunkwise/functions.hpp"
#include "graph/node.hpp"

namespace chunkwise::internal {

/// How a user's function cuts an array into blocks.
struct BlockMapping {
  BlockFunction function;
  Coords shape;
  /// At least 1 and, unless it is empty, at most `shape` on each axis.
  Coords block_shape;
  Coords halo;
};

/// Each of `padded`, of which there may be none, has the mapping's shape grown by the halo.
NodePtr mapped_blocks(BlockMapping mapping, DType dtype, std::vector<NodePtr> padded);

}  // namespace chunkwise::internal
