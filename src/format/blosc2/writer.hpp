#pragma once

#include <functional>
#include <memory>
#include <span>

#include "format/blosc2/metadata.hpp"

namespace chunkwise::internal {

/// Where a frame goes. Threads may write different parts at once.
struct Blosc2Sink {
  /// Writes to the frame's own file.
  std::function<void(std::uint64_t offset, std::span<const ByteView> parts)> write;
  /// For a directory: takes the chunks' files.
  StorePtr chunk_files{};
};

/// Compresses each block as it is put, unless the pipeline needs whole chunks. The commit completes
/// the frame, and returns null. Throws ValueError for an array that Blosc2 cannot hold.
std::unique_ptr<BlockWriter> make_blosc2_writer(const ArraySpec& spec,
                                                const Blosc2Pipeline& pipeline, Blosc2Sink sink);

}  // namespace chunkwise::internal
