#pragma once

#include <functional>
#include <memory>

#include "array/remote_source.hpp"
#include "format/zarr/chunks.hpp"

namespace chunkwise::internal {

class ChunkWatch;

/// Fetches neighbours in a shard with one request. `check` runs in the background, and if it
/// throws, so does reading any block. It tells `watch` what it reads, unless that is null.
std::unique_ptr<Fetcher> make_chunk_fetcher(std::shared_ptr<const Chunks> chunks,
                                            std::function<void()> check,
                                            std::shared_ptr<const ChunkWatch> watch = {});

}  // namespace chunkwise::internal
