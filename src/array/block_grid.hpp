#pragma once

#include <cstdint>

#include "array/block_array.hpp"
#include "codec/codec.hpp"
#include "index/index_map.hpp"

namespace chunkwise::internal {

inline BlockLayout block_layout(const ArrayGeometry& geometry) {
  return {geometry.block_shape, geometry.dtype};
}

/// Throws ValueError unless `shape` is valid and of the same rank.
ArrayGeometry with_shape(ArrayGeometry geometry, const Coords& shape);

/// Whether `a` is longer than `b` on some axis.
bool exceeds(const Coords& a, const Coords& b);

/// The blocks of a chunk that reach into the array, as a box of the array's grid of blocks.
Box blocks_of_chunk(const ArrayGeometry& geometry, const Coords& chunk);

/// The box of a grid's cells that holds `region`.
Box cells_of(const Region& region, const Coords& cell_shape);

/// `block`, cut to `shape`. Throws ValueError unless it has a positive extent for each axis.
Coords fitted_block(Coords block, const Coords& shape);

/// The number of `position` among those of `box`, in C order, and back.
std::int64_t number_in(const Box& box, const Coords& position);
Coords position_in(const Box& box, std::int64_t number);

enum class Overlap : std::uint8_t { None, Part, Whole };

/// How much of a grid's `cell` lies inside `shape`.
Overlap overlap(const Coords& cell, const Coords& cell_shape, const Coords& shape);

/// Sets what lies beyond the array's edge to the fill value. Returns whether that changed anything.
bool blank_padding(const ArrayGeometry& geometry, const Coords& block, MutableBytes values,
                   Scratch& scratch);

}  // namespace chunkwise::internal
