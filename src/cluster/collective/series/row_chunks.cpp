#include "cluster/collective/series/row_chunks.hpp"

#include <algorithm>
#include <bit>

#include "array/block_grid.hpp"
#include "codec/spelling.hpp"
#include "format/zarr/array.hpp"

namespace chunkwise::internal::inline collective {

namespace {

// Stored series are checked against these, so they are part of the format.
constexpr std::int64_t kLargestGatheredRow = 32 * kKiB;
constexpr std::int64_t kLargestGatheredChunk = 256 * kKiB;
constexpr std::int64_t kMostGatheredRows = 4096;

std::int64_t bytes_of_row(const ArrayGeometry& geometry) {
  Coords row = geometry.shape;
  row[0] = 1;
  return byte_size(row, geometry.dtype);
}

}  // namespace

std::int64_t rows_to_gather(const ArrayGeometry& geometry) {
  const std::int64_t bytes = bytes_of_row(geometry);
  if (bytes == 0 || bytes > kLargestGatheredRow) return 1;
  const auto fitting = static_cast<std::uint64_t>(kLargestGatheredChunk / bytes);
  return std::min(static_cast<std::int64_t>(std::bit_floor(fitting)), kMostGatheredRows);
}

Json gathered_if_small(Json array, const Layout& layout) {
  const ArrayMetadata metadata = parse_array_document(array);
  Shape chunk = metadata.geometry.shape.to_shape();
  chunk[0] = rows_to_gather(metadata.geometry);
  const int row_rank = metadata.geometry.shape.size() - 1;
  const bool names_partition =
      layout.chunk_shape || layout.block_shape ||
      (is_codec_list(layout.codec) && sharded_block_shape(layout.codec, row_rank));
  if (chunk[0] == 1 || names_partition || metadata.encoding.traits.is_lossy) return array;
  array.at("chunk_grid").at("configuration").at("chunk_shape") = chunk;
  array.at("codecs") = parse_json(metadata.encoding.block_json);
  return array;
}

bool is_gathered(const Json& array) {
  return array.at("chunk_grid").at("configuration").at("chunk_shape").at(0) != 1;
}

RowChunks::RowChunks(const std::string& path, const Json& document)
    : chunks_(chunks_for(locate(path), document, std::nullopt)) {
  chunks_.set_missing(Missing::Error);
}

std::int64_t RowChunks::row_bytes() const { return bytes_of_row(chunks_.geometry()); }

Coords RowChunks::chunk_of(std::int64_t row) const {
  Coords chunk(chunks_.geometry().shape.size(), 0);
  chunk[0] = row / rows_per_chunk();
  return chunk;
}

Bytes RowChunks::read(std::int64_t first, std::int64_t end) const {
  Bytes rows;
  Scratch scratch;
  const MutableBytes block = scratch.take(block_layout(chunks_.geometry()).bytes());
  for (std::int64_t row = first; row < end;) {
    const std::int64_t start = chunk_start(row);
    const std::int64_t stop = std::min(start + rows_per_chunk(), end);
    chunks_.read(chunks_.open(chunk_of(row), scratch), chunk_of(row), block, scratch);
    rows.insert(rows.end(), block.begin() + (row - start) * row_bytes(),
                block.begin() + (stop - start) * row_bytes());
    row = stop;
  }
  return rows;
}

RunFiles::Texts RowChunks::encode(const std::string& key, std::int64_t first, ByteView rows) const {
  const BlockLayout layout = block_layout(chunks_.geometry());
  Scratch scratch;
  const MutableBytes block = scratch.take(layout.bytes());
  const MutableBytes encoded = scratch.take(chunks_.codec().max_encoded_size(layout));
  RunFiles::Texts files;
  for (std::int64_t row = first; !rows.empty(); row += rows_per_chunk()) {
    const std::size_t taken = std::min(rows.size(), block.size());
    std::ranges::copy(rows.first(taken), block.begin());
    fill_bytes(block.subspan(taken), chunks_.geometry().fill_value);
    const std::size_t size = chunks_.codec().encode(layout, block, encoded, scratch);
    files[join_key(key, chunks_.metadata().keys.key(chunk_of(row)))] = as_text(encoded.first(size));
    rows = rows.subspan(taken);
  }
  return files;
}

}  // namespace chunkwise::internal::inline collective
