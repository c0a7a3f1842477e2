#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "chunkwise/scalar.hpp"
#include "codec/codec.hpp"
#include "codec/coders/sharding.hpp"
#include "codec/traits.hpp"

namespace chunkwise::internal {

// These take the JSON text of a list of Zarr v3 codec objects, and throw DataError if it is
// malformed, names an unknown codec or does not suit the shape. `fill_value` gives the dtype.

/// The codec for blocks of `shape`.
CodecPtr codec_from_json(std::string_view codecs, const Coords& shape, const Scalar& fill_value);

/// What a list of codecs means for reading a chunk block by block.
struct ChunkEncoding {
  Coords block_shape;
  CodecPtr block_codec;
  /// The list of codecs that `block_codec` runs.
  std::string block_json;
  /// Empty if the chunk is one block.
  std::optional<ShardIndex> index;
  /// The index runs through the chunk's blocks in C order of these axes.
  Coords index_axes;
  CodecTraits traits{};
};

ChunkEncoding chunk_encoding(std::string_view codecs, const Coords& chunk_shape,
                             const Scalar& fill_value);

/// The shape of a shard's blocks, in the array's axes. Empty unless the list ends in sharding.
std::optional<Coords> sharded_block_shape(std::string_view codecs, int rank);

/// The list for a shard of such blocks, with a checksummed index at its end.
std::string sharded_json(std::string_view block_codecs, const Coords& block_shape);

}  // namespace chunkwise::internal
