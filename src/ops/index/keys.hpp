#pragma once

#include <vector>

#include "base/fail.hpp"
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

/// Checks int64 `indices` for that axis of `extent`, without holding them.
void check_indices(const Array& indices, std::int64_t extent, int axis);

/// Counts `index` from the start. Throws IndexError if that axis of `extent` does not have it.
inline std::int64_t checked_index(std::int64_t index, std::int64_t extent, int axis) {
  if (index < -extent || index >= extent) {
    fail<IndexError>("index {} is out of bounds for axis {} with size {}", index, axis, extent);
  }
  return index < 0 ? index + extent : index;
}

}  // namespace chunkwise::internal
