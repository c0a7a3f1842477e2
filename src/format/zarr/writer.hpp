#pragma once

#include <functional>
#include <memory>

#include "format/zarr/chunks.hpp"
#include "format/zarr/turn.hpp"

namespace chunkwise::internal {

/// Ends a change after its chunks are written, and gives what `BlockWriter::commit` returns.
using Finish = std::function<BlockArrayPtr()>;

/// Writes chunks that nobody else can see yet. With `old`, an array of the same shape, the blocks
/// that a written chunk is not given are those of that array.
std::unique_ptr<BlockWriter> make_staged_writer(Chunks chunks, Finish finish,
                                                std::optional<Chunks> old = {});

/// Changes the chunks of `old` in place, for an array of `shape`. It counts a change of values when
/// it commits, or else when it is destroyed after a chunk has committed. If it is destroyed before
/// `finish` is called, it calls `abandon`, which may be empty and must not throw.
std::unique_ptr<BlockWriter> make_updating_writer(const Chunks& old, const Coords& shape,
                                                  std::shared_ptr<Turn> turn, Finish finish,
                                                  std::function<void()> abandon = {});

/// Sets all that is stored beyond the array's edge, but inside `wider`, to the fill value.
void blank_beyond_edge(const Chunks& chunks, const Coords& wider, const Turn& turn);

/// Removes the chunks that lie wholly beyond the array's edge, however far. It needs no free space.
void erase_beyond_edge(const Chunks& chunks, const Turn& turn);

}  // namespace chunkwise::internal
