#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/coords.hpp"
#include "base/scratch.hpp"
#include "chunkwise/dtype.hpp"

namespace chunkwise::internal {

/// The most bytes that one block may have before encoding. Blosc takes no more.
inline constexpr std::int64_t kMaxBlockBytes = 2 * kGiB - kMiB;

/// A block's values: in C order, with no gaps, in the machine's byte order.
struct BlockLayout {
  Coords shape;
  DType dtype;

  [[nodiscard]] std::size_t bytes() const {
    return static_cast<std::size_t>(byte_size(shape, dtype));
  }
};

/// Part of an encoded block that can be decoded alone. `prefix`, followed by the `size` bytes at
/// `offset`, is itself an encoded block: that of the `plain_size` bytes at `plain_offset`.
struct EncodedPiece {
  std::size_t plain_offset;
  std::size_t plain_size;
  std::size_t offset;
  std::size_t size;
  Bytes prefix{};
};

/// Turns one block of values into bytes and back. Immutable: all workers share one instance.
/// No buffer needs to be aligned, and none is touched beyond its end.
class Codec {
 public:
  virtual ~Codec() = default;

  /// The most bytes that `encode` can write for a block of this layout.
  [[nodiscard]] virtual std::size_t max_encoded_size(const BlockLayout& layout) const = 0;

  /// Returns how many bytes it wrote to `encoded`, which has room for `max_encoded_size`.
  virtual std::size_t encode(const BlockLayout& layout, ByteView block, MutableBytes encoded,
                             Scratch& scratch) const = 0;

  /// Fills all of `block`. Throws DataError if `encoded` is not a block of that layout.
  virtual void decode(const BlockLayout& layout, ByteView encoded, MutableBytes block,
                      Scratch& scratch) const = 0;

  /// Whether `pieces` may find any.
  [[nodiscard]] virtual bool has_pieces() const { return false; }
  /// All the pieces of a block that was encoded into `size` bytes, which begin with `start`. Empty
  /// if it can only be decoded whole, or seems damaged.
  [[nodiscard]] virtual std::vector<EncodedPiece> pieces(const BlockLayout& /*layout*/,
                                                         ByteView /*start*/,
                                                         std::size_t /*size*/) const {
    return {};
  }

  /// A block is coded fastest if what follows this many of its bytes starts on a cache line.
  [[nodiscard]] virtual std::size_t header_bytes(const BlockLayout& /*layout*/) const { return 0; }

  /// About the most memory that `decode` takes from its scratch.
  [[nodiscard]] virtual std::size_t scratch_bytes(const BlockLayout& layout) const {
    return layout.bytes();
  }
};

using CodecPtr = std::shared_ptr<const Codec>;

}  // namespace chunkwise::internal
