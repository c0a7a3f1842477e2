#pragma once

#include <cstdint>
#include <vector>

#include "graph/node.hpp"

namespace chunkwise::internal {

/// A mask with one axis, in blocks, and how many elements are true up to the end of each block.
struct CountedMask {
  SourcePtr flags;
  std::vector<std::int64_t> totals;
};

/// The elements of `values`, which has the mask's shape, where the mask is true. Unlike a view, it
/// holds no list of their positions, which could be larger than the array.
NodePtr masked(const NodePtr& values, CountedMask mask);

}  // namespace chunkwise::internal
