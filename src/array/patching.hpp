#pragma once

#include <cstdint>
#include <functional>

#include "array/block_array.hpp"
#include "base/bytes.hpp"
#include "base/coords.hpp"

namespace chunkwise::internal {

/// New values for part of a block.
struct Patch {
  Coords block;
  /// Writes them into the whole block. It owns all that it uses, and may be called again.
  std::function<void(MutableBytes)> apply;
  /// The memory that it holds.
  std::int64_t bytes;
  /// Whether it leaves none of the block's values that lie inside the array.
  bool covers_block = false;
};

/// What a `BlockWriter` also is if other processes may be writing the rest of a block, which is
/// therefore not to be read before its chunk commits. Thread-safe.
class PatchingWriter {
 public:
  virtual ~PatchingWriter() = default;

  /// The block is then to be `put` with no values.
  virtual void add_patch(Patch patch) = 0;

  /// Whether another process may be appending, so that even a block whose values are all replaced
  /// needs a patch if it reaches beyond the array's edge.
  [[nodiscard]] virtual bool keeps_padding() const = 0;
};

/// What a `BlockArray` also is if other processes may write to it. Each function waits for the
/// writes that cannot go on beside its own, and keeps those waiting while the writer lives.
class SharedArray {
 public:
  virtual ~SharedArray() = default;

  /// `BlockArray::update` for an assignment inside a box of the grid of chunks. If it `reads` the
  /// array, nobody else assigns to those chunks meanwhile.
  [[nodiscard]] virtual std::unique_ptr<BlockWriter> update_chunks(const Box& chunks,
                                                                   bool reads) const = 0;

  /// `BlockArray::update` for an assignment that shows only when the writer commits, and all at
  /// once. It takes as much room as the array.
  [[nodiscard]] virtual std::unique_ptr<BlockWriter> update_at_once() const = 0;
};

}  // namespace chunkwise::internal
