#pragma once

#include <cstdint>
#include <memory>

#include "base/bytes.hpp"
#include "format/blosc2/pipeline.hpp"

struct blosc2_context_s;
struct blosc2_schunk;

namespace chunkwise::internal {

/// What C-Blosc2's codecs and filters need to know of an array. Threads may share it.
class Blosc2Setting {
 public:
  /// `b2nd` is the metalayer of that name, or empty for bytes that are no array's.
  Blosc2Setting(std::size_t itemsize, ByteView b2nd);

 private:
  friend class Blosc2Coder;

  std::shared_ptr<blosc2_schunk> schunk_;
};

/// A context of C-Blosc2, for one thread at a time and one direction.
class Blosc2Coder {
 public:
  /// For decompressing.
  explicit Blosc2Coder(Blosc2Setting setting);
  /// For compressing.
  Blosc2Coder(Blosc2Setting setting, const Blosc2Pipeline& pipeline, std::size_t block_bytes);

  /// Makes a chunk in `room`, which has at least a header's size more than `values`.
  ByteView compress(ByteView values, MutableBytes room);

  /// Fills all of `values`, or throws DataError. The chunk must have passed `parse_chunk_header`.
  void decompress(ByteView chunk, MutableBytes values);

 private:
  Blosc2Setting setting_;
  std::unique_ptr<blosc2_context_s, void (*)(blosc2_context_s*)> context_;
};

}  // namespace chunkwise::internal
