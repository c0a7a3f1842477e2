#pragma once

#include <map>
#include <memory>
#include <optional>

#include "base/threads/mutexes.hpp"
#include "format/zarr/chunks.hpp"
#include "format/zarr/rectilinear/grid.hpp"

namespace chunkwise::internal {

/// The chunks of an array with a rectilinear grid. Each is stored as it would be in a regular array
/// whose chunks all have its shape, so the code for those reads and writes it. Thread-safe.
class RectilinearChunks {
 public:
  /// Throws DataError for bad metadata.
  RectilinearChunks(Location location, const Json& document, std::optional<int> keep_bits,
                    Missing missing);

  [[nodiscard]] const Location& location() const { return location_; }
  [[nodiscard]] const RectilinearGrid& grid() const { return grid_; }
  /// That of the array, but with chunks that all have the shape of the largest.
  [[nodiscard]] const ArrayMetadata& metadata() const { return metadata_; }

  /// Those of the regular array that stands in for the chunks of this shape.
  [[nodiscard]] std::shared_ptr<const Chunks> of_shape(const Coords& chunk_shape) const;

 private:
  Location location_;
  RectilinearGrid grid_;
  ArrayMetadata metadata_;
  std::shared_ptr<const Json> document_;
  std::optional<int> keep_bits_;
  Missing missing_;
  mutable BriefMutex mutex_;
  mutable std::map<Shape, std::shared_ptr<const Chunks>> stand_ins_;
};

/// A stored block: a whole chunk, or a block of a shard.
struct StoredBlock {
  std::shared_ptr<const Chunks> chunks;
  /// In the grid of those chunks' blocks.
  Coords position;
  /// In the array. It may reach beyond the edge.
  Box box;
};

/// The stored blocks that hold a box of elements.
std::vector<StoredBlock> blocks_holding(const RectilinearChunks& chunks, const Box& elements);

}  // namespace chunkwise::internal
