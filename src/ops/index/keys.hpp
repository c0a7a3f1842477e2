#pragma once

#include <vector>

#include "chunkwise/array.hpp"
#include "graph/node.hpp"
#include "index/index_map.hpp"

namespace chunkwise::internal {

/// What a key selects from an array.
struct Selection {
  IndexMap map;
  /// NumPy's shape of the result. Where index arrays have several axes, `map` has one for them all.
  Coords shape;
  /// For each axis of `shape`, the array's axis that it stands for, or -1.
  std::vector<int> origins;
  /// Whether NumPy would give a view, not a copy or a scalar.
  bool is_view = false;
};

// These evaluate index arrays and masks at once, and throw IndexError as NumPy does.

Selection resolve_key(const Key& key, const Coords& shape);
/// Each index array or mask selects on its own axis.
Selection resolve_outer_key(const Key& key, const Coords& shape);

Run resolve_slice(const Slice& slice, std::int64_t extent);
/// The indices, in C order, that an array of integers gives for that axis of `extent`.
IndexList resolve_indices(const NodePtr& indices, std::int64_t extent, int axis);
/// The C-order numbers of the true elements.
IndexList true_positions(const NodePtr& mask);

}  // namespace chunkwise::internal
