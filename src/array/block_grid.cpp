#include "array/block_grid.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

#include "base/fail.hpp"

namespace chunkwise::internal {

ArrayGeometry with_shape(ArrayGeometry geometry, const Coords& shape) {
  if (shape.size() != geometry.shape.size()) {
    fail<ValueError>("cannot change the shape {} to {}, which has another number of axes",
                     to_string(geometry.shape), to_string(shape));
  }
  check_shape(shape, geometry.dtype);
  geometry.shape = shape;
  return geometry;
}

bool exceeds(const Coords& a, const Coords& b) {
  return !std::ranges::equal(a, b, std::less_equal<>());
}

Box blocks_of_chunk(const ArrayGeometry& geometry, const Coords& chunk) {
  return cell_box(chunk, grid_shape(geometry.chunk_shape, geometry.block_shape),
                  grid_shape(geometry.shape, geometry.block_shape));
}

Box cells_of(const Region& region, const Coords& cell_shape) {
  Box cells;
  for (int axis = 0; axis < cell_shape.size(); ++axis) {
    cells.start.push_back(region[axis].start / cell_shape[axis]);
    cells.shape.push_back(region[axis].last() / cell_shape[axis] + 1 - cells.start.back());
  }
  return cells;
}

Coords fitted_block(Coords block, const Coords& shape) {
  if (block.size() != shape.size() ||
      std::ranges::any_of(block, [](std::int64_t extent) { return extent < 1; })) {
    fail<ValueError>("block shape {} does not suit an array of shape {}", to_string(block),
                     to_string(shape));
  }
  for (int axis = 0; axis < block.size(); ++axis) {
    block[axis] = std::clamp<std::int64_t>(shape[axis], 1, block[axis]);
  }
  return block;
}

std::int64_t number_in(const Box& box, const Coords& position) {
  std::int64_t number = 0;
  for (int axis = 0; axis < position.size(); ++axis) {
    number = number * box.shape[axis] + (position[axis] - box.start[axis]);
  }
  return number;
}

Coords position_in(const Box& box, std::int64_t number) {
  Coords position = unravel(number, box.shape);
  for (int axis = 0; axis < position.size(); ++axis) position[axis] += box.start[axis];
  return position;
}

Overlap overlap(const Coords& cell, const Coords& cell_shape, const Coords& shape) {
  Overlap result = Overlap::Whole;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (cell[axis] >= ceil_div(shape[axis], cell_shape[axis])) return Overlap::None;
    if (cell[axis] >= shape[axis] / cell_shape[axis]) result = Overlap::Part;
  }
  return result;
}

bool blank_padding(const ArrayGeometry& geometry, const Coords& block, MutableBytes values,
                   Scratch& scratch) {
  const Scratch::Frame frame(scratch);
  const MutableBytes before = scratch.take(values.size());
  std::memcpy(before.data(), values.data(), values.size());
  fill_outside(values.data(), geometry.block_shape,
               cell_box(block, geometry.block_shape, geometry.shape).shape, geometry.fill_value);
  return std::memcmp(before.data(), values.data(), values.size()) != 0;
}

}  // namespace chunkwise::internal
