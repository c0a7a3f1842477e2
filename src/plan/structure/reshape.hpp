#pragma once

#include <optional>

#include "graph/node.hpp"

namespace chunkwise::internal {

/// The map that gives `to` from `from`, if they differ only in axes of one element.
std::optional<IndexMap> reshape_as_map(const Coords& from, const Coords& to);

/// The same elements in C order, in a shape of the same size.
NodePtr reshaped(const NodePtr& input, const Coords& shape);

}  // namespace chunkwise::internal
