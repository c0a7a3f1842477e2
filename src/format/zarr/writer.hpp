#pragma once

#include <functional>
#include <memory>

#include "format/changes.hpp"
#include "format/zarr/chunks.hpp"

namespace chunkwise::internal {

/// Ends a change after its chunks are written, and gives what `BlockWriter::commit` returns.
using Finish = std::function<BlockArrayPtr()>;

/// Writes chunks that nobody else can see yet.
std::unique_ptr<BlockWriter> make_staged_writer(Chunks chunks, Finish finish);

/// Changes the chunks of `old` in place, for an array of `shape`. It counts a change of values when
/// it commits, or else when it is destroyed after a chunk has committed.
std::unique_ptr<BlockWriter> make_updating_writer(const Chunks& old, const Coords& shape,
                                                  std::shared_ptr<Changes> changes, Finish finish);

/// Sets all that is stored beyond the array's edge, but inside `wider`, to the fill value.
void blank_beyond_edge(const Chunks& chunks, const Coords& wider, Changes& changes);

}  // namespace chunkwise::internal
