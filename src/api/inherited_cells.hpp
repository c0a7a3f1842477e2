#pragma once

#include <cstdint>

#include "graph/node.hpp"

namespace chunkwise::internal {

enum class Inherited : std::uint8_t { Chunks, Blocks };

/// The chunks or blocks of an expression's largest source, as they appear in its result. It is an
/// estimate, made without a plan. An extent is 0 where the source has no say.
Coords inherited_cell(const Node& root, Inherited kind);

}  // namespace chunkwise::internal
