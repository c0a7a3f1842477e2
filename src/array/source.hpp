#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/bytes.hpp"
#include "base/coords.hpp"
#include "base/scratch.hpp"
#include "base/strided.hpp"

namespace chunkwise::internal {

/// What reading a chunk that is not stored does. Serialised expressions hold these numbers.
enum class Missing : std::uint8_t {
  Auto = 0,   ///< Throws DataError if the chunk is known to be lost, and else gives the fill value.
  Error = 1,  ///< Throws DataError.
  Fill = 2,   ///< Gives the fill value.
};

/// One worker's access to a source, with whatever it keeps open between blocks.
/// Used by one thread at a time, and never after its source has gone.
class BlockReader {
 public:
  virtual ~BlockReader() = default;

  /// Fills `out`, a whole block in C order, with the block at that place in the source's grid.
  /// What lands beyond the array's edge is unspecified. Throws DataError or IoError.
  virtual void read(const Coords& block, MutableBytes out, Scratch& scratch) = 0;

  /// A hint that each block in this box of the grid is about to be read, in C order.
  virtual void expect(const Box& /*blocks*/) {}
};

/// Values on a regular grid of blocks. Immutable, and safe to share between threads.
class Source {
 public:
  Source(const Coords& shape, DType dtype, const Coords& block_shape)
      : shape_(shape), dtype_(dtype), block_shape_(block_shape) {}
  virtual ~Source() = default;

  [[nodiscard]] const Coords& shape() const { return shape_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  /// Each extent is at least 1, and may exceed the array's.
  [[nodiscard]] const Coords& block_shape() const { return block_shape_; }

  [[nodiscard]] virtual std::unique_ptr<BlockReader> reader() const = 0;

  /// Where the values are, if they lie in plain memory and can be used in place.
  [[nodiscard]] virtual const Strided* memory() const { return nullptr; }

  /// About the most memory that one reader uses, beyond the block that it fills.
  [[nodiscard]] virtual std::int64_t reader_bytes() const { return 0; }

  /// Throws StaleError if the values are known to have changed since this object was made.
  virtual void check_current() const {}

  [[nodiscard]] virtual Missing missing() const { return Missing::Auto; }

  /// For messages and plans: a path, or words such as "compressed memory".
  [[nodiscard]] virtual std::string description() const = 0;

 private:
  Coords shape_;
  DType dtype_;
  Coords block_shape_;
};

using SourcePtr = std::shared_ptr<const Source>;

}  // namespace chunkwise::internal
