#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/scratch.hpp"
#include "base/threads/mutexes.hpp"
#include "chunkwise/scalar.hpp"
#include "format/blosc2/coder.hpp"
#include "format/file_array.hpp"
#include "store/store.hpp"

namespace chunkwise::internal {

// A Blosc2 chunk is a header, the start of each block, perhaps a dictionary, and the blocks.

/// What a chunk holds if it has no blocks.
enum class Blosc2Special : std::uint8_t { None, Zeros, Nans, Value, Uninitialized };

struct Blosc2Header {
  static constexpr std::size_t kSize = 32;
  /// The most bytes of a chunk, and of a block, before compression.
  static constexpr std::int64_t kMaxChunkBytes = INT32_MAX - kSize;
  static constexpr std::int64_t kMaxBlockBytes = 511 * kMiB;

  std::array<std::byte, kSize> bytes;
  std::int64_t itemsize;
  std::int64_t chunk_bytes;
  std::int64_t block_bytes;
  /// With this header.
  std::int64_t stored_bytes;
  Blosc2Special special;
  /// Whether the values follow the header as they are.
  bool is_plain;
  bool is_split;
  bool has_variable_blocks;
  Blosc2Pipeline pipeline;

  /// Writes the header of a like chunk with other sizes.
  void write(std::byte* to, std::int64_t new_chunk_bytes, std::int64_t new_stored_bytes) const;
};

/// Throws DataError if the header is malformed, or asks for more than decoding.
Blosc2Header parse_chunk_header(ByteView chunk);

/// For the chunks of a frame's metadata. Expanding throws DataError for more than `most_bytes`.
Bytes compress_metadata(ByteView values, std::size_t itemsize);
Bytes expand_metadata(ByteView chunk, std::int64_t most_bytes);

/// What all chunks of an array have in common.
struct Blosc2Sizes {
  std::int64_t itemsize;
  std::int64_t block_bytes;
  std::int64_t chunk_bytes;
  /// How far ZFP, which checks no bounds, may read beyond a damaged block.
  std::int64_t zfp_overrun;
};

/// A chunk in storage, from which threads read single blocks. Damage throws DataError.
class Blosc2Chunk {
 public:
  /// One that begins at `offset`.
  Blosc2Chunk(const Blosc2Sizes& sizes, std::shared_ptr<const Value> file, std::uint64_t offset);
  /// One that takes no room.
  Blosc2Chunk(const Blosc2Sizes& sizes, Blosc2Special special);

  /// Null for one that takes no room.
  [[nodiscard]] const std::shared_ptr<const Value>& file() const { return file_; }

  /// `file` is that, or has the same bytes.
  void read(std::int64_t block, const Value& file, MutableBytes out, Blosc2Coder& coder,
            Scratch& scratch) const;

  /// What reading these blocks takes from the file, in order, with neighbours joined.
  [[nodiscard]] std::vector<ByteRange> ranges(std::vector<std::int64_t> blocks) const;

 private:
  struct Range {
    std::int64_t start;
    std::int64_t size;
  };

  void repeat(Blosc2Special special);
  void read_block_table(ByteView table);
  [[nodiscard]] Range range_of(std::int64_t block) const;
  [[nodiscard]] MutableBytes take_room(std::int64_t size, Scratch& scratch) const;
  void decode(std::span<const std::int64_t> blocks, const Value& file, MutableBytes out,
              Blosc2Coder& coder, Scratch& scratch) const;

  Blosc2Sizes sizes_;
  std::shared_ptr<const Value> file_;
  std::uint64_t offset_ = 0;
  Blosc2Header header_{};
  /// Set if the chunk is one value, repeated.
  std::optional<Scalar> repeated_;
  /// Empty unless Blosc2's blocks are the array's, and compressed.
  std::vector<Range> blocks_;
  /// With its size in front.
  Bytes dictionary_;
  /// All values of a chunk that cannot be read by blocks.
  mutable Bytes whole_;
  mutable BriefMutex whole_mutex_;
};

}  // namespace chunkwise::internal
