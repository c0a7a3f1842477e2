#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <map>
#include <random>
#include <vector>

#include "array/block_grid.hpp"

namespace chunkwise::internal {

/// An int32 array in plain memory, as the model for compressed ones.
struct PlainArray {
  Coords shape;
  std::vector<std::int32_t> values;

  PlainArray(const Coords& extents, std::int32_t value)
      : shape(extents), values(static_cast<std::size_t>(product(extents)), value) {}

  Strided strided() {
    return {reinterpret_cast<std::byte*>(values.data()),
            dense_strides(shape, sizeof(std::int32_t))};
  }
  MutableBytes bytes() { return std::as_writable_bytes(std::span(values)); }

  PlainArray resized(const Coords& extents, std::int32_t fill) {
    PlainArray result(extents, fill);
    Coords common = extents;
    for (int axis = 0; axis < common.size(); ++axis) {
      common[axis] = std::min(common[axis], shape[axis]);
    }
    copy_strided(result.strided(), strided(), common, sizeof(std::int32_t));
    return result;
  }
};

inline PlainArray read_all(const Source& source) {
  PlainArray all(source.shape(), 0);
  PlainArray block(source.block_shape(), 0);
  const Box grid{Coords(all.shape.size(), 0), grid_shape(all.shape, block.shape)};
  const std::unique_ptr<BlockReader> reader = source.reader();
  reader->expect(grid);
  Scratch scratch;
  for (std::int64_t number = 0; number < product(grid.shape); ++number) {
    reader->read(unravel(number, grid.shape), block.bytes(), scratch);
    const Box box = cell_box(unravel(number, grid.shape), block.shape, all.shape);
    copy_strided(all.strided().at(box.start), block.strided(), box.shape, sizeof(std::int32_t));
  }
  return all;
}

/// Sets all of each of these blocks to its value, also in `model`. Does not commit the writer.
inline void write_blocks(BlockWriter& writer, const std::map<Shape, std::int32_t>& blocks,
                         PlainArray* model = nullptr) {
  static thread_local Scratch scratch;
  const ArrayGeometry& array = writer.geometry();
  const Coords per_chunk = grid_shape(array.chunk_shape, array.block_shape);
  std::map<Shape, std::unique_ptr<ChunkWriter>> chunks;
  for (const auto& [block, value] : blocks) {
    Shape chunk = block;
    for (int axis = 0; axis < per_chunk.size(); ++axis) chunk[axis] /= per_chunk[axis];
    if (!chunks.contains(chunk)) chunks[chunk] = writer.open_chunk(chunk);
    PlainArray values(array.block_shape, value);
    const Box box = cell_box(block, array.block_shape, array.shape);
    fill_outside(values.strided().data, array.block_shape, box.shape, array.fill_value);
    chunks[chunk]->put(block, values.bytes(), scratch);
    if (model != nullptr) {
      fill_strided(model->strided().at(box.start), box.shape, Scalar(value).cast(int32));
    }
  }
  for (const auto& [chunk, open] : chunks) open->commit(scratch);
}

/// The suite that every kind of array passes: random writes, resizes and replacements.
inline void expect_changes_to_match_model(BlockArrayPtr array, int rounds) {
  std::mt19937 random(7);
  const auto fill = array->geometry().fill_value.as<std::int32_t>();
  PlainArray model = read_all(*array);
  for (int round = 0; round < rounds; ++round) {
    Coords shape = model.shape;
    for (std::int64_t& extent : shape) {
      if (random() % 3 == 0) extent = static_cast<std::int64_t>(random() % 15);
    }
    const bool replaces = round % 16 == 15;
    model = replaces ? PlainArray(shape, fill) : model.resized(shape, fill);
    const std::unique_ptr<BlockWriter> writer =
        replaces ? array->replace(shape) : array->update(shape);
    const Coords grid = grid_shape(shape, array->block_shape());
    std::map<Shape, std::int32_t> blocks;
    for (std::int64_t number = 0; number < product(grid); ++number) {
      if (random() % 3 == 0)
        blocks[unravel(number, grid).to_shape()] = number % 5 == 4 ? fill : round;
    }
    write_blocks(*writer, blocks, &model);
    array = writer->commit();
    ASSERT_EQ(array->shape(), shape);
    ASSERT_EQ(read_all(*array).values, model.values) << "round " << round;
  }
}

}  // namespace chunkwise::internal
