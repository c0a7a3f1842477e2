#pragma once

#include <vector>

#include "graph/node.hpp"

namespace chunkwise::internal {

/// The first of the chosen `axes`, or 0 if there is none.
int first_chosen(const std::vector<bool>& axes);

/// `shape`, with one axis of `extent` in place of the chosen `axes`, at `first_chosen`.
Coords merged_shape(const Coords& shape, const std::vector<bool>& axes, std::int64_t extent);

/// For `pick_dims`. The merged axis keeps the name of one chosen axis, but not of several.
std::vector<int> merged_origins(const std::vector<bool>& axes);

/// The same elements, with the chosen `axes` flattened into one at `first_chosen`.
NodePtr merge_axes(const NodePtr& input, const std::vector<bool>& axes);

}  // namespace chunkwise::internal
