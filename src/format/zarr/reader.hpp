#pragma once

#include <memory>

#include "array/source.hpp"
#include "format/zarr/chunks.hpp"

namespace chunkwise::internal {

/// Keeps the shards that it read last open. `chunks` must outlive it.
std::unique_ptr<BlockReader> make_chunk_reader(const Chunks& chunks);

/// About the most memory that such a reader uses.
std::int64_t chunk_reader_bytes(const Chunks& chunks);

}  // namespace chunkwise::internal
