#pragma once

#include <memory>

#include "format/changes.hpp"
#include "format/stored.hpp"
#include "format/zarr/rectilinear/grid.hpp"
#include "format/zarr/writer.hpp"

namespace chunkwise::internal {

// Arrays with a rectilinear grid. The engine computes on regular blocks, so each of its blocks is
// put together from the stored chunks that it overlaps, or dealt out to them.

/// Its values are read-only. With `writable`, its attributes and dims can be changed.
std::shared_ptr<StoredArray> open_rectilinear_array(const Location& location, const Json& document,
                                                    bool writable);

/// The regular partition in which such an array is best handed to its writer. `geometry` is that of
/// a like array whose chunks all have the shape of the largest.
ArrayGeometry geometry_to_write(const RectilinearGrid& grid, ArrayGeometry geometry);

/// Writes the chunks of a new array that nobody sees yet. It must be given every block.
std::unique_ptr<BlockWriter> make_rectilinear_writer(const Location& location, const Json& document,
                                                     std::optional<int> keep_bits, Finish finish);

}  // namespace chunkwise::internal
