#pragma once

#include <cstdint>
#include <functional>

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
};

/// What a `BlockWriter` also is if other processes may be writing the rest of a block, which is
/// therefore not to be read before its chunk commits. Thread-safe.
class PatchingWriter {
 public:
  virtual ~PatchingWriter() = default;

  /// The block is then to be `put` with no values.
  virtual void add_patch(Patch patch) = 0;
};

}  // namespace chunkwise::internal
