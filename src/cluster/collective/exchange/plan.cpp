#include "cluster/collective/exchange/plan.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "array/box_fit.hpp"
#include "array/layout_choice.hpp"
#include "codec/spelling.hpp"
#include "codec/zarr_codecs.hpp"

namespace chunkwise::internal::inline collective {

namespace {

/// The divisor of `length` that is nearest to `wanted` in ratio.
std::int64_t nearest_divisor(std::int64_t length, std::int64_t wanted) {
  wanted = std::min(wanted, length);
  std::int64_t below = wanted;
  while (length % below != 0) --below;
  for (std::int64_t above = wanted + 1; above <= length && above * below < wanted * wanted;
       ++above) {
    if (length % above == 0) return above;
  }
  return below;
}

/// Whether no cell of that shape has a border of tiles inside it.
bool fits_tiles(const Coords& cell, const Coords& tile, const Coords& shape) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (tile[axis] < shape[axis] && tile[axis] % cell[axis] != 0) return false;
  }
  return true;
}

/// Empty if a block within one tile would be of a poor size or have short rows.
std::optional<Shape> aligned_block(const ArrayGeometry& usual, Coords tile, const Layout& layout) {
  constexpr std::int64_t kShortestRow = 16;
  const Coords& shape = usual.shape;
  for (int axis = 0; axis < shape.size() && layout.chunk_shape; ++axis) {
    const std::int64_t chunk = usual.chunk_shape[axis];
    tile[axis] = tile[axis] < shape[axis] ? std::gcd(tile[axis], chunk) : chunk;
  }
  Coords block =
      choose_geometry(tile, usual.dtype, usual.fill_value, {.favor = layout.favor}, {}).block_shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (tile[axis] < shape[axis] || layout.chunk_shape) {
      block[axis] = nearest_divisor(tile[axis], block[axis]);
    }
  }
  const std::int64_t elements = product(usual.block_shape);
  if (product(block) < elements / 16 || product(block) > elements * 4 ||
      block.back() < std::min(usual.block_shape.back(), kShortestRow)) {
    return std::nullopt;
  }
  return block.to_shape();
}

Coords aligned_chunk(const ArrayGeometry& usual, Coords tile, int servers) {
  const Coords& shape = usual.shape;
  const Coords& block = usual.block_shape;
  // Smaller than usual if that gives each server one, but not so small that files cost the most.
  const std::int64_t bytes = std::min(byte_size(usual.chunk_shape, usual.dtype),
                                      std::max(byte_size(shape, usual.dtype) / servers, kMiB));
  const auto multiple_of = [&](const Coords& cell, const Coords& within) {
    const std::int64_t count = std::max<std::int64_t>(bytes / byte_size(cell, usual.dtype), 1);
    return fit_chunk(within, cell, {0, count, 2 * count});
  };
  if (!fits_tiles(block, tile, shape)) return multiple_of(block, shape);
  for (int axis = 0; axis < shape.size(); ++axis) tile[axis] = round_up(tile[axis], block[axis]);
  if (byte_size(tile, usual.dtype) <= bytes) return multiple_of(tile, shape);
  Coords chunk = multiple_of(block, tile);
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (tile[axis] >= shape[axis]) continue;
    chunk[axis] =
        block[axis] * nearest_divisor(tile[axis] / block[axis], chunk[axis] / block[axis]);
  }
  return chunk;
}

}  // namespace

ArrayGeometry aligned_geometry(const Decomposition& part, DType dtype, const Layout& layout,
                               int servers) {
  const Coords& shape = part.shape();
  Layout chosen = layout;
  chosen.favor = Favor::Size;  // Its larger blocks also encode faster, and no kernel runs on them.
  const auto geometry = [&] {
    return choose_geometry(shape, dtype, Scalar::zero(dtype), chosen, std::nullopt);
  };
  const ArrayGeometry usual = geometry();
  if (shape.empty() || product(shape) == 0) return usual;
  if (!layout.block_shape &&
      !(is_codec_list(layout.codec) && sharded_block_shape(layout.codec, shape.size()))) {
    chosen.block_shape = aligned_block(usual, part.tile(), chosen);
  }
  if (layout.chunk_shape) return geometry();
  const ArrayGeometry with_block = geometry();
  chosen.block_shape = with_block.block_shape.to_shape();
  chosen.chunk_shape = aligned_chunk(with_block, part.tile(), servers).to_shape();
  return geometry();
}

Box ArrayCut::elements(const Box& blocks) const {
  Box box = blocks;
  for (int axis = 0; axis < box.shape.size(); ++axis) {
    box.start[axis] *= block_shape[axis];
    box.shape[axis] =
        std::min(blocks.shape[axis] * block_shape[axis], part->shape()[axis] - box.start[axis]);
  }
  return box;
}

std::vector<std::vector<DealtChunk>> deal_chunks(const std::vector<ArrayCut>& arrays,
                                                 const Roles& roles) {
  std::int64_t total = 0;
  for (const ArrayCut& array : arrays) total += product(array.chunk_grid());
  const std::int64_t share = total / roles.server_count();
  std::int64_t spare = total % roles.server_count();
  std::vector<std::vector<DealtChunk>> hands(roles.servers().size());
  const auto give = [&](int to, const DealtChunk& chunk) {
    std::vector<DealtChunk>& hand = hands[static_cast<std::size_t>(to)];
    const std::int64_t count = std::ssize(hand);
    if (count > share || (count == share && spare == 0)) return false;
    if (count == share) --spare;
    hand.push_back(chunk);
    return true;
  };

  std::vector<DealtChunk> left_over;
  for (std::size_t array = 0; array < arrays.size(); ++array) {
    const ArrayCut& cut = arrays[array];
    const Coords grid = cut.chunk_grid();
    for (DealtChunk chunk{array, 0}; chunk.number < product(grid); ++chunk.number) {
      Box first = cell_box(unravel(chunk.number, grid), cut.chunk_shape, cut.part->shape());
      first.shape = Coords(grid.size(), 1);
      const int holder = cut.part->holders(first, Traffic::Write).front().rank;
      if (!give(roles.server_near(holder), chunk)) left_over.push_back(chunk);
    }
  }
  int to = 0;
  for (const DealtChunk& chunk : left_over) {
    while (!give(to, chunk)) ++to;
  }
  for (std::vector<DealtChunk>& hand : hands) std::ranges::sort(hand);
  return hands;
}

PieceWalk::PieceWalk(const std::vector<ArrayCut>& arrays, std::vector<DealtChunk> chunks,
                     std::int64_t piece_bytes)
    : arrays_(&arrays), chunks_(std::move(chunks)), piece_bytes_(piece_bytes) {
  next();
}

void PieceWalk::next() {
  current_.reset();
  if (chunk_ == chunks_.size()) return;
  const DealtChunk& dealt = chunks_[chunk_];
  const ArrayCut& cut = (*arrays_)[dealt.array];
  const Coords chunk = unravel(dealt.number, cut.chunk_grid());
  const Box all = cell_box(chunk, grid_shape(cut.chunk_shape, cut.block_shape),
                           grid_shape(cut.part->shape(), cut.block_shape));

  // Whole along the last axes and one block thick along the first, so that its blocks are in a row.
  constexpr std::int64_t kMostBlocks = 1024;
  const std::int64_t block_bytes =
      product(cut.block_shape) * static_cast<std::int64_t>(cut.itemsize);
  std::int64_t room = std::min(piece_bytes_ / block_bytes, kMostBlocks);
  Coords shape = all.shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    shape[axis] = std::clamp<std::int64_t>(room, 1, all.shape[axis]);
    room /= all.shape[axis];
  }
  const Coords pieces = grid_shape(all.shape, shape);
  Box blocks = cell_box(unravel(piece_, pieces), shape, all.shape);
  for (int axis = 0; axis < shape.size(); ++axis) blocks.start[axis] += all.start[axis];

  const bool ends_chunk = ++piece_ == product(pieces);
  current_ = {dealt.array, chunk, blocks, ends_chunk};
  if (ends_chunk) {
    piece_ = 0;
    ++chunk_;
  }
}

BufferBudget::BufferBudget(std::int64_t memory, bool dedicated_server)
    // A quarter is left to the codecs. A compute rank's memory is the simulation's, so it takes
    // only what keeps the disk busy.
    : total(std::min(memory / 4 * 3, dedicated_server ? INT64_MAX : 128 * kMiB)),
      piece(std::min(total / 16, 4 * kMiB)),
      unsent(2 * piece) {}

}  // namespace chunkwise::internal::inline collective
