#include <algorithm>

#include "base/fail.hpp"
#include "format/blosc2/metadata.hpp"
#include "format/blosc2/msgpack.hpp"

namespace chunkwise::internal {

namespace {

constexpr int kMaxAxes = 16;

/// python-blosc2 saves these as arrays whose chunks are placeholders.
constexpr auto kPlaceholders = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"LazyArray", "a lazy expression"},
    {"b2o", "a lazy expression or a reference"},
    {"proxy-source", "the cache of a proxy"},
});

constexpr auto kIronArrayTypes = std::to_array<std::pair<int, DType>>({
    {0, float64},
    {1, float32},
    {10, int64},
    {11, int32},
    {12, int16},
    {13, int8},
    {16, uint64},
    {17, uint32},
    {18, uint16},
    {19, uint8},
    {24, bool_},
});

/// The metalayer is a version, the dtype and flags, in newer files within a list.
DType iron_array_type(ByteView metalayer) {
  MsgpackReader reader(metalayer);
  if (reader.byte() == static_cast<int>(Mark::ShortArray) + 3) reader.byte();
  const int code = reader.byte();
  const auto* found = std::ranges::find(kIronArrayTypes, code, &std::pair<int, DType>::first);
  if (found == kIronArrayTypes.end()) fail<DataError>("unsupported dtype: ironArray's {}", code);
  if (reader.byte() != 0) fail<DataError>("it has ironArray's flags set, which are not supported");
  return found->second;
}

template <class T>
Coords read_extents(MsgpackReader& reader, int rank, Mark mark) {
  reader.byte();
  Coords extents(rank, 0);
  for (std::int64_t& extent : extents) extent = reader.number<T>(mark);
  return extents;
}

template <class T>
void write_extents(MsgpackWriter& writer, const Coords& extents, Mark mark) {
  writer.mark(Mark::ShortArray, extents.size());
  for (const std::int64_t extent : extents) writer.number<T>(mark, extent);
}

Blosc2Grid parse_grid(const Metalayers& layers) {
  const Bytes* layer = find_metalayer(layers, "b2nd");
  if (layer == nullptr) layer = find_metalayer(layers, "caterva");
  if (layer == nullptr) fail<DataError>("it is a Blosc2 super-chunk with no shape, not an array");
  MsgpackReader reader(*layer);
  reader.byte();
  const int version = reader.byte();
  const int rank = reader.byte();
  if (version != 0 || rank > kMaxAxes) {
    fail<DataError>("its shape is of the unsupported version {} or rank {}", version, rank);
  }
  Blosc2Grid grid{{},
                  read_extents<std::int64_t>(reader, rank, Mark::Int64),
                  read_extents<std::int32_t>(reader, rank, Mark::Int32),
                  read_extents<std::int32_t>(reader, rank, Mark::Int32)};
  if (const Bytes* iarray = find_metalayer(layers, "iarray");
      iarray != nullptr && reader.at_end()) {
    grid.type.dtype = iron_array_type(*iarray);
  } else if (reader.at_end() || reader.byte() != 0) {
    fail<DataError>("it does not record a NumPy dtype");
  } else {
    grid.type = parse_type_string(reader.text(reader.number<std::uint32_t>(Mark::Text32)));
  }
  return grid;
}

}  // namespace

Blosc2Sizes Blosc2Grid::checked_sizes() const {
  if (shape.size() > kMaxAxes) {
    fail<ValueError>("Blosc2 holds at most {} axes, not {}", kMaxAxes, shape.size());
  }
  const std::int64_t itemsize = static_cast<std::int64_t>(type.dtype.itemsize());
  const std::int64_t block_bytes = byte_size(block_shape, type.dtype);
  const std::int64_t chunk_bytes =
      checked_multiply(block_bytes, product(grid_shape(chunk_shape, block_shape)));
  if (block_bytes > Blosc2Header::kMaxBlockBytes || chunk_bytes > Blosc2Header::kMaxChunkBytes) {
    fail<ValueError>(
        "Blosc2's blocks hold up to 511 MiB and its chunks under 2 GiB, not {} and {} "
        "bytes",
        block_bytes, chunk_bytes);
  }
  if (const std::int64_t chunks = product(grid_shape(shape, chunk_shape));
      chunks > Blosc2Frame::kMaxChunks) {
    fail<ValueError>("{} chunks are past the limit of {}", chunks, Blosc2Frame::kMaxChunks);
  }
  // ZFP codes cells of four values along each axis, with less than twice their bits.
  std::int64_t in_cells = itemsize;
  for (const std::int64_t extent : block_shape) in_cells *= round_up(extent, 4);
  return {itemsize, block_bytes, chunk_bytes, block_shape.size() > 4 ? 0 : 2 * in_cells + kKiB};
}

Bytes Blosc2Grid::metalayer() const {
  MsgpackWriter writer;
  writer.mark(Mark::ShortArray, 7);
  writer.byte(0);  // The version
  writer.byte(shape.size());
  write_extents<std::int64_t>(writer, shape, Mark::Int64);
  write_extents<std::int32_t>(writer, chunk_shape, Mark::Int32);
  write_extents<std::int32_t>(writer, block_shape, Mark::Int32);
  writer.byte(0);  // The dtype is spelt as in NumPy.
  const std::string dtype = type_string(type);
  writer.number<std::uint32_t>(Mark::Text32, std::ssize(dtype));
  writer.text(dtype);
  return writer.bytes;
}

Blosc2Grid grid_of(const Blosc2Frame& frame) {
  for (const auto& [name, words] : kPlaceholders) {
    if (find_metalayer(frame.metalayers, name) != nullptr) {
      fail<DataError>("it is {} of python-blosc2, which only that can evaluate", words);
    }
  }
  Blosc2Grid grid = parse_grid(frame.metalayers);
  const DType dtype = grid.type.dtype;
  if (std::cmp_not_equal(dtype.itemsize(), frame.itemsize) || dtype == string_) {
    fail<DataError>("its dtype is {}, but its items have {} bytes", dtype.name(), frame.itemsize);
  }
  check_shape(grid.shape, dtype);
  const bool is_empty = product(grid.shape) == 0;
  for (Coords* cell : {&grid.chunk_shape, &grid.block_shape}) {
    for (std::int64_t& extent : *cell) {
      if (extent < 1 && !is_empty) fail<DataError>("it has cells of shape {}", to_string(*cell));
      extent = std::max<std::int64_t>(extent, 1);
    }
  }
  const std::int64_t chunks = product(grid_shape(grid.shape, grid.chunk_shape));
  if (!is_empty && (chunks != std::ssize(frame.index) ||
                    grid.checked_sizes().chunk_bytes != frame.chunk_bytes)) {
    fail<DataError>("its {} chunks of {} bytes do not make the shape {} in chunks of {}",
                    frame.index.size(), frame.chunk_bytes, to_string(grid.shape),
                    to_string(grid.chunk_shape));
  }
  return grid;
}

}  // namespace chunkwise::internal
