#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "array/source.hpp"
#include "chunkwise/scalar.hpp"

namespace chunkwise::internal {

class BlockArray;
using BlockArrayPtr = std::shared_ptr<const BlockArray>;

/// How an array is cut up, and what its unwritten parts hold.
struct ArrayGeometry {
  Coords shape;
  DType dtype;
  Coords chunk_shape;  ///< A whole multiple of the block shape.
  Coords block_shape;
  Scalar fill_value;  ///< Of type `dtype`.
};

/// Gathers new blocks for one chunk. Destroying it before `commit` leaves the chunk as it was.
class ChunkWriter {
 public:
  virtual ~ChunkWriter() = default;

  /// Encodes a whole block in C order, padded with the fill value. `block` is its place in the
  /// array's grid of blocks. Threads may put different blocks at once, in any order.
  virtual void put(const Coords& block, ByteView values, Scratch& scratch) = 0;

  /// Replaces the chunk at once. Blocks that were not put stay as they were, without decoding.
  virtual void commit(Scratch& scratch) = 0;
};

/// One change to an array, or the making of a new one. Threads may work on different chunks at
/// once. Each chunk is opened at most once.
class BlockWriter {
 public:
  virtual ~BlockWriter() = default;

  /// Of the array as it will be.
  [[nodiscard]] virtual const ArrayGeometry& geometry() const = 0;

  /// About the most memory that one open chunk holds and that its commit frees.
  [[nodiscard]] virtual std::int64_t open_chunk_bytes() const = 0;

  [[nodiscard]] virtual std::unique_ptr<ChunkWriter> open_chunk(const Coords& chunk) = 0;

  /// Ends the change, and returns the array as it now is.
  virtual BlockArrayPtr commit() = 0;
};

/// One version of a compressed array, in memory or stored.
class BlockArray : public Source {
 public:
  explicit BlockArray(const ArrayGeometry& geometry)
      : Source(geometry.shape, geometry.dtype, geometry.block_shape), geometry_(geometry) {}

  [[nodiscard]] const ArrayGeometry& geometry() const { return geometry_; }

  /// As the `codec` option would spell it.
  [[nodiscard]] virtual std::string codec_name() const = 0;
  [[nodiscard]] virtual std::int64_t stored_bytes() const = 0;

  /// Begins a change that keeps the values it does not replace and ends with `shape`, which has
  /// the same rank. Elements that only the new shape has read as fill unless they are written.
  /// In memory this version is unaffected. In storage each chunk changes as it commits and the
  /// shape changes last; this version can be read until the writer commits, and is then stale.
  [[nodiscard]] virtual std::unique_ptr<BlockWriter> update(const Coords& shape) const = 0;

  /// Begins a replacement of all values by an array of `shape`, with the same layout and metadata.
  /// This version can be read until the writer commits; without a commit, nothing changes.
  [[nodiscard]] virtual std::unique_ptr<BlockWriter> replace(const Coords& shape) const = 0;

 private:
  ArrayGeometry geometry_;
};

}  // namespace chunkwise::internal
