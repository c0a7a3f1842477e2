#pragma once

#include <memory>

#include "array/source.hpp"
#include "format/zarr/chunks.hpp"

namespace chunkwise::internal {

class ChunkWatch;

/// Keeps the shards that it read last open, and tells `watch` what it reads, unless that is null.
/// Both arguments must outlive it.
std::unique_ptr<BlockReader> make_chunk_reader(const Chunks& chunks,
                                               const ChunkWatch* watch = nullptr);

/// About the most memory that such a reader uses.
std::int64_t chunk_reader_bytes(const Chunks& chunks);

}  // namespace chunkwise::internal
