#pragma once

#include <cstdint>
#include <span>

#include "chunkwise/scalar.hpp"
#include "codec/codec.hpp"

namespace chunkwise::internal {

inline constexpr std::int64_t kMaxBlocksPerChunk = std::int64_t{1} << 22;

/// Where a block's bytes lie in its shard.
struct ShardEntry {
  std::uint64_t offset = UINT64_MAX;
  std::uint64_t size = UINT64_MAX;

  [[nodiscard]] bool absent() const { return offset == UINT64_MAX && size == UINT64_MAX; }
};

/// The table of entries of a Zarr v3 shard, one for each block in C order.
class ShardIndex {
 public:
  /// `codec` must give a fixed size.
  ShardIndex(const Coords& grid, CodecPtr codec, bool at_start);

  [[nodiscard]] std::size_t entries() const { return entries_; }
  [[nodiscard]] std::size_t encoded_size() const { return encoded_size_; }
  [[nodiscard]] bool at_start() const { return at_start_; }

  /// Where the index begins. Throws DataError if the shard is too short to hold it.
  [[nodiscard]] std::uint64_t offset_in(std::uint64_t shard_size) const;

  void encode(std::span<const ShardEntry> entries, MutableBytes encoded, Scratch& scratch) const;

  /// Throws DataError if the index is damaged or a block lies outside the shard.
  void decode(ByteView encoded, std::uint64_t shard_size, std::span<ShardEntry> entries,
              Scratch& scratch) const;

 private:
  BlockLayout layout_;
  CodecPtr codec_;
  bool at_start_;
  std::size_t entries_;
  std::size_t encoded_size_;
};

/// Encodes and decodes a whole shard at once, as one that is nested or compressed must be.
CodecPtr make_shard_codec(const Coords& block_shape, CodecPtr block_codec, ShardIndex index,
                          const Scalar& fill_value);

}  // namespace chunkwise::internal
