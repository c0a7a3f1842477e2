#include <algorithm>

#include "ops/linalg/product.hpp"
#include "runtime/cells.hpp"

namespace chunkwise::internal {

namespace {

/// Each operand is read once for each tile along the other's side, so large tiles are faster.
constexpr std::int64_t kLargestSide = 2048;
constexpr std::int64_t kFairSide = 512;
constexpr std::int64_t kStreamedSide = 256;
constexpr std::int64_t kDepth = 512;
/// A deeper product takes long enough to be worth a pass of its own.
constexpr std::int64_t kStreamedDepth = 256;
/// Thin tiles grow to this many elements, which pays for the overhead of a step.
constexpr std::int64_t kFairElements = kStreamedSide * kStreamedSide;
constexpr std::int64_t kManyTasks = 16;
constexpr std::int64_t kStepsPerSplit = 4;

Coords joined(std::initializer_list<const Coords*> groups) {
  Coords all;
  for (const Coords* group : groups) {
    for (const std::int64_t number : *group) all.push_back(number);
  }
  return all;
}

/// A box of whole blocks with up to `wanted` elements. Larger blocks are cut only to stay in
/// `limit`.
Coords box_of_blocks(const Coords& extents, const Coords& grain, std::int64_t wanted,
                     std::int64_t limit) {
  Coords box = clipped(grain, extents);
  while (product(box) > std::max<std::int64_t>(limit, 1)) {
    std::int64_t& longest = *std::ranges::max_element(box);
    longest = ceil_div(longest, 2);
  }
  for (int axis = box.size() - 1; axis >= 0; --axis) {
    const std::int64_t most = std::max<std::int64_t>(std::min(wanted, limit) / product(box), 1);
    const std::int64_t blocks = ceil_div(extents[axis], box[axis]);
    box[axis] = std::min(extents[axis], box[axis] * ceil_div(blocks, ceil_div(blocks, most)));
  }
  return box;
}

/// No operand's tile, nor the result's, has more than `limit` elements.
ProductAxes tile_with_side(const ProductAxes& extents, const ProductAxes& grain, std::int64_t side,
                           std::int64_t limit) {
  std::int64_t rows = std::min(product(extents.rows), side);
  std::int64_t columns = std::min(product(extents.columns), side);
  const auto fit = [&](Coords ProductAxes::* group, std::int64_t wanted, std::int64_t across) {
    return box_of_blocks(extents.*group, grain.*group, std::max(wanted, kFairElements / across),
                         limit / across);
  };
  ProductAxes tile;
  tile.depth = fit(&ProductAxes::depth, kDepth, std::max(rows, columns));
  const std::int64_t depth = product(tile.depth);
  tile.rows = fit(&ProductAxes::rows, side, std::max(columns, depth));
  rows = product(tile.rows);
  tile.columns = fit(&ProductAxes::columns, side, std::max(rows, depth));
  columns = product(tile.columns);
  tile.batch =
      fit(&ProductAxes::batch, 1, std::max(rows * columns, std::max(rows, columns) * depth));
  return tile;
}

}  // namespace

ProductAxes ProductAxes::of(const Coords& left, const Coords& right, int batch_rank,
                            int depth_rank) {
  ProductAxes axes;
  const int rows_end = left.size() - depth_rank;
  for (int i = 0; i < batch_rank; ++i) axes.batch.push_back(std::max(left[i], right[i]));
  for (int i = batch_rank; i < rows_end; ++i) axes.rows.push_back(left[i]);
  for (int i = 0; i < depth_rank; ++i) {
    axes.depth.push_back(std::max(left[rows_end + i], right[batch_rank + i]));
  }
  for (int i = batch_rank + depth_rank; i < right.size(); ++i) axes.columns.push_back(right[i]);
  return axes;
}

Coords ProductAxes::left() const { return joined({&batch, &rows, &depth}); }
Coords ProductAxes::right() const { return joined({&batch, &depth, &columns}); }
Coords ProductAxes::result() const { return joined({&batch, &rows, &columns}); }

ProductTiling tile_product(const ProductAxes& extents, const ProductAxes& grain, DType dtype,
                           std::int64_t budget) {
  // A worker holds about eight buffers of this size. Several workers should fit, and many before
  // tiles grow past the size at which BLAS nears its full speed.
  const std::int64_t elements = budget / static_cast<std::int64_t>(dtype.itemsize());
  const std::int64_t affordable =
      std::clamp(4 * kFairSide * kFairSide, elements / 1024, elements / 64);
  const std::int64_t limit =
      std::clamp(affordable, kFairElements / 16, kLargestSide * kLargestSide);
  const bool streams = product(extents.depth) <= kStreamedDepth;
  std::int64_t side = streams ? kStreamedSide : kLargestSide;
  while (side * side > limit) side /= 2;

  const auto tiles_in_result = [&](const ProductAxes& tile) {
    return product(grid_shape(extents.result(), tile.result()));
  };
  ProductAxes tile = tile_with_side(extents, grain, side, limit);
  while (side > kFairSide && tiles_in_result(tile) < kManyTasks) {
    side /= 2;
    tile = tile_with_side(extents, grain, side, limit);
  }
  const std::int64_t steps = product(grid_shape(extents.depth, tile.depth));
  const std::int64_t splits = std::min({kManyTasks / tiles_in_result(tile), steps / kStepsPerSplit,
                                        budget / 8 / byte_size(extents.result(), dtype)});
  return {tile, std::max<std::int64_t>(splits, 1), streams};
}

}  // namespace chunkwise::internal
