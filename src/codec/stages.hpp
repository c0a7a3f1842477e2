#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <vector>

#include "chunkwise/error.hpp"
#include "codec/codec.hpp"

namespace chunkwise::internal {

/// Rearranges or recodes a block's values, keeping their number. Immutable.
class Filter {
 public:
  virtual ~Filter() = default;

  [[nodiscard]] virtual BlockLayout encoded_layout(const BlockLayout& layout) const {
    return layout;
  }

  /// In both directions `layout` is that of the plain values, and the buffers do not overlap.
  virtual void encode(const BlockLayout& layout, ByteView plain, MutableBytes encoded) const = 0;
  virtual void decode(const BlockLayout& layout, ByteView encoded, MutableBytes plain) const = 0;
};

/// The most that one block of strings may take, with their lengths. Only decoding shows its size.
inline constexpr std::int64_t kMaxTextBytes = 256 * kMiB;

/// The plain bytes do not fit. Where their size has no bound, more room may help.
class TooLittleRoom : public DataError {
 public:
  using DataError::DataError;
};

/// Turns bytes into other bytes and back: a compressor or a checksum. Immutable.
class ByteCodec {
 public:
  virtual ~ByteCodec() = default;

  /// At least `size`.
  [[nodiscard]] virtual std::size_t max_encoded_size(std::size_t size) const = 0;

  /// Whether the plain bytes are the start of the encoded ones. If so, `encode` may be given
  /// buffers that start at one address, and `decode` needs no room.
  [[nodiscard]] virtual bool only_appends() const { return false; }

  /// Returns how many bytes it wrote. A codec that is only read leaves this out.
  virtual std::size_t encode(ByteView /*plain*/, MutableBytes /*encoded*/,
                             Scratch& /*scratch*/) const {
    throw std::logic_error("this codec only decodes");
  }

  /// Returns the plain bytes, which lie in `room` or `encoded`. Throws DataError if `encoded` is
  /// damaged, and TooLittleRoom if they do not fit.
  virtual ByteView decode(ByteView encoded, MutableBytes room, Scratch& scratch) const = 0;

  // As those of `Codec`.
  [[nodiscard]] virtual bool has_pieces() const { return false; }
  [[nodiscard]] virtual std::vector<EncodedPiece> pieces(ByteView /*start*/,
                                                         std::size_t /*size*/) const {
    return {};
  }
};

using FilterPtr = std::shared_ptr<const Filter>;
using ByteCodecPtr = std::shared_ptr<const ByteCodec>;

/// The three kinds of Zarr v3 codec, in the order in which they encode.
struct Stages {
  std::vector<FilterPtr> filters;
  /// Null if the values' bytes in memory are their serial form.
  CodecPtr serializer;
  std::vector<ByteCodecPtr> byte_codecs;
};

/// One codec that runs all the stages. It decodes any bool other than 0 to 1.
CodecPtr make_chain(Stages stages);

/// The most bytes that another encoder may sensibly write where ours write up to `our_bound`.
constexpr std::size_t foreign_bound(std::size_t our_bound) {
  return our_bound + our_bound / 4 + 64 * kKiB;
}

}  // namespace chunkwise::internal
