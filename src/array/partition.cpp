#include <algorithm>
#include <bit>

#include "array/box_fit.hpp"
#include "array/layout_choice.hpp"
#include "base/fail.hpp"
#include "base/threads/topology.hpp"
#include "codec/spelling.hpp"
#include "codec/zarr_codecs.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::int64_t kChunkBytes = 16 * kMiB;

/// In units of `unit` bytes: near `usual`, and within `range`.
BoxSize box_size(std::int64_t usual, const std::optional<ByteRange>& range, std::int64_t unit) {
  const auto [least, most] = range.value_or(ByteRange{0, 2 * usual});
  BoxSize size{ceil_div(least, unit), 0, std::max<std::int64_t>(most / unit, 1)};
  size.least = std::min(size.least, size.most);
  size.target = std::clamp(usual / unit, std::max<std::int64_t>(size.least, 1), size.most);
  return size;
}

BoxSize block_size(DType dtype, const PartitionOptions& options) {
  // Compressors find more in a larger block.
  const std::int64_t usual = default_block_bytes() * (options.favor == Favor::Size ? 2 : 1);
  std::optional<ByteRange> range = options.block_bytes;
  std::int64_t most = std::min(range ? range->second : 2 * usual, kMaxBlockBytes);
  if (options.chunk_bytes) most = std::min(most, options.chunk_bytes->second);
  // A chunk can meet narrow bounds only if it is made of several blocks.
  if (options.chunk_bytes && !range) most = std::min(most, options.chunk_bytes->second / 2);
  range = {range ? range->first : 0, most};
  return box_size(usual, range, static_cast<std::int64_t>(dtype.itemsize()));
}

Coords chunk_for(const Coords& shape, DType dtype, const Coords& block,
                 const std::optional<ByteRange>& range) {
  const std::int64_t block_bytes = byte_size(block, dtype);
  // Tiny blocks would make the index the larger part of a chunk.
  constexpr std::int64_t kManyBlocks = 4096;
  BoxSize size =
      box_size(std::min(kChunkBytes / kManyBlocks, block_bytes) * kManyBlocks, range, block_bytes);
  for (std::int64_t* blocks : {&size.least, &size.target, &size.most}) {
    *blocks = std::min(*blocks, kMaxBlocksPerChunk);
  }
  return fit_chunk(shape, block, size);
}

void check_range(std::string_view name, const std::optional<ByteRange>& range) {
  if (range && (range->first < 0 || range->second < 1 || range->first > range->second)) {
    fail<ValueError>("{} must be the least and the most bytes, not ({}, {})", name, range->first,
                     range->second);
  }
}

std::optional<Coords> checked_cell(std::string_view name, const std::optional<Shape>& cell,
                                   const Coords& shape) {
  if (!cell) return std::nullopt;
  if (std::ssize(*cell) != shape.size() ||
      std::ranges::any_of(*cell, [](std::int64_t extent) { return extent < 1; })) {
    fail<ValueError>("{} {} must have a positive extent for each axis of the shape {}", name,
                     to_string(*cell), to_string(shape));
  }
  return Coords(*cell);
}

bool divides(const Coords& block, const Coords& chunk) {
  return std::ranges::equal(block, chunk, [](auto part, auto whole) { return whole % part == 0; });
}

/// The block shape that the user gave, by itself or inside a sharding codec.
std::optional<Coords> given_block(const Layout& layout, const Coords& shape) {
  const std::optional<Coords> block = checked_cell("block_shape", layout.block_shape, shape);
  std::optional<Coords> sharded;
  try {
    if (is_codec_list(layout.codec)) sharded = sharded_block_shape(layout.codec, shape.size());
  } catch (const DataError& error) {
    fail<ValueError>("bad codec: {}", error.what());
  }
  if (block && sharded && *block != *sharded) {
    fail<ValueError>("block_shape {} differs from the sharding codec's {}", to_string(*block),
                     to_string(*sharded));
  }
  return block ? block : sharded;
}

Coords automatic_block(const Coords& shape, const BoxSize& size, const std::optional<Coords>& chunk,
                       std::optional<Coords> preferred) {
  if (preferred && preferred->size() == shape.size()) {
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != 0) (*preferred)[axis] = std::min((*preferred)[axis], shape[axis]);
    }
    const std::int64_t elements = product(*preferred);
    // A result of narrow items, such as a mask, does best in the blocks of its wider operands.
    const std::int64_t least = std::min(size.target / 4, default_block_bytes() / 16);
    if (elements >= least && elements <= size.target * 4 &&
        (!chunk || divides(*preferred, *chunk))) {
      return *preferred;
    }
  }
  if (!chunk) return fit_block(shape, size);
  return fit_dividing_block(*chunk, {size.target / 16, size.target, size.target * 64});
}

thread_local std::int64_t borrowed_block_bytes = 0;

}  // namespace

BorrowedBlockBytes::BorrowedBlockBytes(std::int64_t bytes) : before_(borrowed_block_bytes) {
  borrowed_block_bytes = bytes;
}

BorrowedBlockBytes::~BorrowedBlockBytes() { borrowed_block_bytes = before_; }

std::int64_t default_block_bytes() {
  if (borrowed_block_bytes != 0) return borrowed_block_bytes;
  // Below 128 KiB, the work for each block costs more than the misses in a cache of 512 KiB.
  const std::int64_t least = topology().l2_bytes < 512 * kKiB ? 64 * kKiB : 128 * kKiB;
  const std::int64_t eighth = std::clamp(topology().l2_bytes / 8, least, 256 * kKiB);
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(eighth)));
}

Coords compact_box(const Coords& shape, std::int64_t elements) {
  elements = std::clamp<std::int64_t>(elements, 1, std::int64_t{1} << 50);
  return fit_block(shape, {0, elements, elements + elements / 2});
}

std::optional<Coords> shape_to_grow_into(const Coords& shape, DType dtype) {
  constexpr std::int64_t kSlices = 32;
  const auto axis = static_cast<int>(std::ranges::find(shape, 0) - shape.begin());
  const bool is_empty = axis < shape.size();
  if (shape.empty() || (!is_empty && shape[0] != 1)) return {};
  Coords grown = shape;
  std::int64_t& depth = grown[is_empty ? axis : 0];
  depth = 1;
  const std::int64_t slice = byte_size(grown, dtype);
  if (slice == 0) return {};
  // An array of one slice may well stay so, and gets only as much room as costs nothing to read.
  depth = is_empty ? std::max(128 * kKiB / slice,
                              std::clamp<std::int64_t>(kChunkBytes / slice, 1, kSlices))
                   : 32 * kKiB / slice;
  return is_empty || depth > 1 ? std::optional(grown) : std::nullopt;
}

ArrayGeometry choose_geometry(const Coords& shape, DType dtype, const Scalar& fill_value,
                              const Layout& layout, const std::optional<Coords>& preferred_block) {
  check_shape(shape, dtype);
  const std::optional<Coords> given_chunk = checked_cell("chunk_shape", layout.chunk_shape, shape);
  const std::optional<Coords> given = given_block(layout, shape);
  if (given_chunk) check_shape(*given_chunk, dtype);
  const Coords block = given ? *given
                             : automatic_block(shape, block_size(dtype, {.favor = layout.favor}),
                                               given_chunk, preferred_block);
  if (byte_size(block, dtype) > kMaxBlockBytes) {
    fail<ValueError>("a block of {} has {} bytes, past the limit of {}; give a smaller block_shape",
                     to_string(block), byte_size(block, dtype), kMaxBlockBytes);
  }
  const Coords chunk = given_chunk ? *given_chunk : chunk_for(shape, dtype, block, std::nullopt);
  if (!divides(block, chunk)) {
    fail<ValueError>("chunk_shape {} must be a whole multiple of block_shape {}", to_string(chunk),
                     to_string(block));
  }
  if (const std::int64_t blocks = product(grid_shape(chunk, block)); blocks > kMaxBlocksPerChunk) {
    fail<ValueError>("chunk_shape {} holds {} blocks of {}, past the limit of {}", to_string(chunk),
                     blocks, to_string(block), kMaxBlocksPerChunk);
  }
  return {shape, dtype, chunk, block, fill_value.cast(dtype)};
}

}  // namespace chunkwise::internal

namespace chunkwise {

Favor parse_favor(std::string_view name) {
  if (name == "speed") return Favor::Speed;
  if (name == "balance") return Favor::Balance;
  if (name == "size") return Favor::Size;
  internal::fail<ValueError>("favor must be 'speed', 'balance' or 'size', not '{}'", name);
}

Partition partition(const Shape& shape, DType dtype, const PartitionOptions& options) {
  internal::check_shape(shape, dtype);
  internal::check_range("chunk_bytes", options.chunk_bytes);
  internal::check_range("block_bytes", options.block_bytes);
  if (options.chunk_bytes && options.block_bytes &&
      options.block_bytes->first > options.chunk_bytes->second) {
    internal::fail<ValueError>("blocks of at least {} bytes do not fit chunks of at most {}",
                               options.block_bytes->first, options.chunk_bytes->second);
  }
  const internal::Coords block = internal::fit_block(shape, internal::block_size(dtype, options));
  return {internal::chunk_for(shape, dtype, block, options.chunk_bytes).to_shape(),
          block.to_shape()};
}

}  // namespace chunkwise
