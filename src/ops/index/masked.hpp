#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "chunkwise/array.hpp"
#include "graph/node.hpp"

namespace chunkwise::internal {

/// A mask with one axis, in blocks, and how many elements are true up to the end of each block.
struct CountedMask {
  SourcePtr flags;
  std::vector<std::int64_t> totals;
};

/// The flattened mask, if `key` is one mask over a whole array and selects much of it, as in
/// `a[a > 0]`. It is kept compressed, where a smaller one becomes a list of points that touches
/// only their blocks. This evaluates any mask that might be large, and puts its values in `key`.
std::optional<CountedMask> large_mask(Key& key, const Coords& shape);

/// The elements of `values`, which has the mask's shape, where the mask is true. Unlike a view, it
/// holds no list of their positions, which could be larger than the array.
NodePtr masked(const NodePtr& values, CountedMask mask);

/// The reverse, with the mask's shape: `values` in turn where it is true, and anything elsewhere.
NodePtr spread(const NodePtr& values, CountedMask mask);

}  // namespace chunkwise::internal
