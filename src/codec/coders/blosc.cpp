// LZ4 and zstd with at most a byte shuffle are written and read here, because c-blosc makes a zstd
// context for each call and cannot treat byte planes apart. It does all other variants.
#include "codec/coders/blosc.hpp"

#include <blosc.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "codec/coders/compressors.hpp"
#include "codec/coders/shuffle.hpp"
#include "codec/little_endian.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::uint8_t kReservedFlag = 0x08;
constexpr std::uint8_t kUnsplitFlag = 0x10;
constexpr int kFormatShift = 5;
/// Up to this level, LZ4 leaves a stream plain if it would gain little.
constexpr int kTopHastyLevel = 5;
constexpr std::size_t kWord = sizeof(std::uint32_t);

/// It is followed by the offset of each piece. A piece is a row of streams, each after its size.
struct Header {
  std::uint8_t version = BLOSC_VERSION_FORMAT;
  std::uint8_t compressor_version = 1;
  std::uint8_t flags = 0;
  std::uint8_t itemsize = 1;
  std::uint32_t plain_bytes = 0;
  std::uint32_t piece_bytes = 0;
  std::uint32_t encoded_bytes = 0;

  [[nodiscard]] int format() const { return flags >> kFormatShift; }
  [[nodiscard]] bool shuffled() const { return (flags & BLOSC_DOSHUFFLE) != 0 && itemsize > 1; }
  [[nodiscard]] std::size_t pieces() const {
    return static_cast<std::size_t>(ceil_div(plain_bytes, piece_bytes));
  }

  template <class Span>
  [[nodiscard]] Span piece(Span plain, std::size_t number) const {
    const Span rest = plain.subspan(number * piece_bytes);
    return rest.first(std::min<std::size_t>(rest.size(), piece_bytes));
  }

  /// A whole piece of enough small items has one stream for each byte of an item.
  [[nodiscard]] std::size_t streams(std::size_t size) const {
    const bool split = (flags & kUnsplitFlag) == 0 && itemsize <= 16 && size == piece_bytes &&
                       size / itemsize >= 128;
    return split ? itemsize : 1;
  }
};
static_assert(sizeof(Header) == BLOSC_MAX_OVERHEAD);

[[noreturn]] void fail_damaged() { fail<DataError>("its Blosc stream is damaged"); }

void decode_stream(const Header& header, ByteView stream, MutableBytes plain) {
  if (stream.size() == plain.size()) {
    std::memcpy(plain.data(), stream.data(), plain.size());
  } else if (header.format() == BLOSC_ZSTD_FORMAT) {
    if (zstd_decompress(stream, plain) != plain.size()) fail_damaged();
  } else if (lz4_decompress(stream, plain) != std::ssize(plain)) {
    fail_damaged();
  }
}

void decode_pieces(const Header& header, ByteView encoded, MutableBytes plain, Scratch& scratch) {
  const auto range = [&](std::size_t at, std::size_t size) {
    if (at + size > encoded.size()) fail_damaged();
    return encoded.subspan(at, size);
  };
  const auto word = [&](std::size_t at) {
    return load_little<std::uint32_t>(range(at, kWord).data());
  };
  if (header.piece_bytes == 0 || header.itemsize == 0) fail_damaged();
  for (std::size_t number = 0; number < header.pieces(); ++number) {
    const Scratch::Frame frame(scratch);
    const MutableBytes piece = header.piece(plain, number);
    const MutableBytes planes = header.shuffled() ? scratch.take(piece.size()) : piece;
    const std::size_t streams = header.streams(piece.size());
    if (piece.size() % streams != 0) fail_damaged();
    const std::size_t length = piece.size() / streams;
    std::size_t at = word(sizeof(Header) + number * kWord);
    for (std::size_t i = 0; i < streams; ++i) {
      const ByteView stream = range(at + kWord, word(at));
      decode_stream(header, stream, planes.subspan(i * length, length));
      at += kWord + stream.size();
    }
    if (header.shuffled()) unshuffle_bytes(planes, piece, header.itemsize);
  }
}

/// A piece, with the header and the offset that make it a container of its own.
EncodedPiece piece_alone(const Header& whole, std::size_t number, std::size_t offset,
                         std::size_t size) {
  constexpr std::uint32_t kPrefixBytes = sizeof(Header) + kWord;
  const std::size_t first = number * whole.piece_bytes;
  Header header = whole;
  header.plain_bytes = header.piece_bytes =
      std::min(whole.piece_bytes, static_cast<std::uint32_t>(whole.plain_bytes - first));
  header.encoded_bytes = kPrefixBytes + static_cast<std::uint32_t>(size);
  // A last piece that is short has one stream.
  if (header.piece_bytes != whole.piece_bytes) header.flags |= kUnsplitFlag;
  EncodedPiece piece{first, header.plain_bytes, offset, size, Bytes(kPrefixBytes)};
  store_little(piece.prefix.data(), header);
  store_little(&piece.prefix[sizeof(Header)], kPrefixBytes);
  return piece;
}

/// A plane of noise over few symbols has many short matches. They save little, and take most of
/// the time both ways. Looks closely at the start, and coarsely at all of it for long matches.
bool lz4_gains_little(ByteView plain, MutableBytes room) {
  constexpr std::size_t kStart = 4 * kKiB;
  constexpr int kClose = 5;
  constexpr int kCoarse = 64;
  if (plain.size() < 4 * kStart || room.size() < plain.size()) return false;
  if (lz4_compress(plain.first(kStart), room, kClose) < kStart - kStart / 8) return false;
  return lz4_compress(plain, room.first(plain.size() - plain.size() / 100), kCoarse) == 0;
}

class Blosc final : public ByteCodec {
 public:
  explicit Blosc(BloscOptions options)
      : options_(std::move(options)),
        code_(blosc_compname_to_compcode(options_.compressor.c_str())) {
    if (code_ < 0) {
      fail<DataError>("Blosc has no compressor '{}'; it has {}", options_.compressor,
                      blosc_list_compressors());
    }
  }

  [[nodiscard]] std::size_t max_encoded_size(std::size_t size) const override {
    return size + sizeof(Header);
  }

  std::size_t encode(ByteView plain, MutableBytes encoded, Scratch& scratch) const override {
    if (plain.size() > BLOSC_MAX_BUFFERSIZE) {
      fail<ValueError>("Blosc cannot take {} bytes at once; use smaller blocks", plain.size());
    }
    encoded = encoded.first(max_encoded_size(plain.size()));
    if ((code_ != BLOSC_LZ4 && code_ != BLOSC_ZSTD) || options_.shuffle == Shuffle::Bit ||
        options_.level == 0 || plain.size() < options_.itemsize) {
      return encode_by_library(plain, encoded);
    }
    Header header = header_for(plain.size());
    std::size_t size = encode_pieces(header, plain, encoded, scratch);
    if (size == 0) {
      header.flags |= BLOSC_MEMCPYED;
      std::memcpy(&encoded[sizeof(Header)], plain.data(), plain.size());
      size = encoded.size();
    }
    header.encoded_bytes = static_cast<std::uint32_t>(size);
    store_little(encoded.data(), header);
    return size;
  }

  ByteView decode(ByteView encoded, MutableBytes room, Scratch& scratch) const override {
    if (encoded.size() < sizeof(Header)) fail_damaged();
    const auto header = load_little<Header>(encoded.data());
    if (header.version != BLOSC_VERSION_FORMAT) {
      fail<DataError>("it is not in the Blosc 1 format (its version byte is {})", header.version);
    }
    if (header.encoded_bytes > std::min<std::size_t>(encoded.size(), INT32_MAX) ||
        header.encoded_bytes < sizeof(Header)) {
      fail_damaged();
    }
    if (header.plain_bytes > room.size()) {
      fail<TooLittleRoom>("its Blosc stream is damaged, or holds more than {} bytes", room.size());
    }
    const MutableBytes plain = room.first(header.plain_bytes);
    if ((header.format() == BLOSC_LZ4_FORMAT || header.format() == BLOSC_ZSTD_FORMAT) &&
        (header.flags & (BLOSC_DOBITSHUFFLE | BLOSC_MEMCPYED | kReservedFlag)) == 0) {
      decode_pieces(header, encoded.first(header.encoded_bytes), plain, scratch);
    } else if (blosc_decompress_ctx(encoded.data(), plain.data(), plain.size(), 1) !=
               std::ssize(plain)) {
      fail_damaged();
    }
    return plain;
  }

  [[nodiscard]] bool has_pieces() const override { return true; }

  [[nodiscard]] std::vector<EncodedPiece> pieces(ByteView start, std::size_t size) const override {
    if (start.size() < sizeof(Header)) return {};
    const auto header = load_little<Header>(start.data());
    if ((header.flags & BLOSC_MEMCPYED) != 0 || header.piece_bytes == 0 ||
        header.encoded_bytes > size || sizeof(Header) + header.pieces() * kWord > start.size()) {
      return {};
    }
    // Several threads write the pieces in any order, and each ends where the next begins.
    std::vector<std::uint32_t> offsets(header.pieces());
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      offsets[i] = load_little<std::uint32_t>(&start[sizeof(Header) + i * kWord]);
      if (offsets[i] >= header.encoded_bytes) return {};
    }
    std::set<std::uint32_t> bounds(offsets.begin(), offsets.end());
    if (bounds.size() != offsets.size()) return {};
    bounds.insert(header.encoded_bytes);
    std::vector<EncodedPiece> all;
    all.reserve(offsets.size());
    for (const std::uint32_t offset : offsets) {
      all.push_back(piece_alone(header, all.size(), offset, *bounds.upper_bound(offset) - offset));
    }
    return all;
  }

 private:
  [[nodiscard]] std::size_t encode_by_library(ByteView plain, MutableBytes encoded) const {
    // Left to itself, c-blosc cuts a block into small pieces at low levels, which costs ratio.
    const std::size_t piece_bytes = options_.piece_bytes != 0 ? options_.piece_bytes : kMiB;
    const int size = blosc_compress_ctx(
        options_.level, static_cast<int>(options_.shuffle), options_.itemsize, plain.size(),
        plain.data(), encoded.data(), encoded.size(), options_.compressor.c_str(), piece_bytes, 1);
    if (size <= 0) fail<Error>("Blosc failed to compress (error {})", size);
    return static_cast<std::size_t>(size);
  }

  [[nodiscard]] Header header_for(std::size_t size) const {
    const std::size_t itemsize = options_.itemsize;
    std::size_t piece_bytes = options_.piece_bytes;
    // LZ4 is fastest on streams of up to 64 KiB, and cannot look back further.
    if (piece_bytes == 0) piece_bytes = code_ == BLOSC_LZ4 ? 64 * kKiB * itemsize : kMiB;
    piece_bytes = std::clamp<std::size_t>(piece_bytes, 4 * kKiB, 4 * kMiB);
    Header header{.itemsize = static_cast<std::uint8_t>(itemsize),
                  .plain_bytes = static_cast<std::uint32_t>(size),
                  .piece_bytes = static_cast<std::uint32_t>(std::min(piece_bytes, size) / itemsize *
                                                            itemsize)};
    header.flags = (code_ == BLOSC_LZ4 ? BLOSC_LZ4_FORMAT : BLOSC_ZSTD_FORMAT) << kFormatShift;
    if (options_.shuffle == Shuffle::Byte) header.flags |= BLOSC_DOSHUFFLE;
    if (!header.shuffled() || header.streams(header.piece_bytes) == 1) header.flags |= kUnsplitFlag;
    return header;
  }

  /// Returns the container's size, or 0 if it does not fit.
  std::size_t encode_pieces(const Header& header, ByteView plain, MutableBytes encoded,
                            Scratch& scratch) const {
    std::size_t at = sizeof(Header) + header.pieces() * kWord;
    if (at > encoded.size()) return 0;
    for (std::size_t number = 0; number < header.pieces(); ++number) {
      const Scratch::Frame frame(scratch);
      store_little(&encoded[sizeof(Header) + number * kWord], static_cast<std::uint32_t>(at));
      ByteView piece = header.piece(plain, number);
      if (header.shuffled()) {
        const MutableBytes planes = scratch.take(piece.size());
        shuffle_bytes(piece, planes, header.itemsize);
        piece = planes;
      }
      const std::size_t length = piece.size() / header.streams(piece.size());
      for (; !piece.empty(); piece = piece.subspan(length)) {
        if (at + kWord >= encoded.size()) return 0;
        const std::size_t size = encode_stream(piece.first(length), encoded.subspan(at + kWord));
        if (size == 0) return 0;
        store_little(&encoded[at], static_cast<std::uint32_t>(size));
        at += kWord + size;
      }
    }
    return at;
  }

  /// Returns the stream's size, or 0 if it does not fit. One that does not shrink is kept plain.
  [[nodiscard]] std::size_t encode_stream(ByteView plain, MutableBytes room) const {
    const std::size_t size = compress(plain, room);
    if (size != 0 && size < plain.size()) return size;
    if (plain.size() > room.size()) return 0;
    std::memcpy(room.data(), plain.data(), plain.size());
    return plain.size();
  }

  /// Returns 0 if the stream is to stay plain. Levels map as they do in c-blosc.
  [[nodiscard]] std::size_t compress(ByteView plain, MutableBytes room) const {
    const int level = options_.level;
    if (code_ == BLOSC_ZSTD) {
      // At these levels zstd takes matches of five bytes in long inputs, and of four in short ones.
      // A byte plane is short, but has so many chance matches of four that they only cost time.
      const bool skips_short = options_.shuffle == Shuffle::Byte && (level == 4 || level == 5);
      return zstd_compress(plain, room, level < 9 ? 2 * level - 1 : ZSTD_maxCLevel(), false,
                           skips_short ? 5 : 0);
    }
    if (level <= kTopHastyLevel && lz4_gains_little(plain, room)) return 0;
    return lz4_compress(plain, room, 10 - level);
  }

  BloscOptions options_;
  int code_;
};

}  // namespace

ByteCodecPtr make_blosc(const BloscOptions& options) { return std::make_shared<Blosc>(options); }

}  // namespace chunkwise::internal
