#pragma once

#include <cstdint>

#include "base/coords.hpp"

namespace chunkwise::internal {

/// How many elements a box should have. The bounds give way only where the shape leaves no choice.
struct BoxSize {
  std::int64_t least;
  std::int64_t target;
  std::int64_t most;
};

// An axis of length 0 counts as a long one, since it is there to be appended to.

/// A compact block with long rows that wastes little at the edges of `shape`.
Coords fit_block(const Coords& shape, const BoxSize& size);

/// The same, among the blocks that divide `chunk_shape`.
Coords fit_dividing_block(const Coords& chunk_shape, const BoxSize& size);

/// A compact multiple of `block_shape`. `size` counts blocks.
Coords fit_chunk(const Coords& shape, const Coords& block_shape, const BoxSize& size);

}  // namespace chunkwise::internal
