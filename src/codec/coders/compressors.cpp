#include "codec/coders/compressors.hpp"

#include <bzlib.h>
#include <libdeflate.h>
#include <lz4.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <cstdint>
#include <new>

#include "base/fail.hpp"
#include "codec/little_endian.hpp"

namespace chunkwise::internal {

namespace {

/// A library's working state, which a thread keeps from one block to the next.
template <class State, auto Free>
class Context {
 public:
  template <class Make>
  State* get(Make make, int variant = 0) {
    if (!state_ || variant != variant_) state_.reset(make());
    if (!state_) throw std::bad_alloc();
    variant_ = variant;
    return state_.get();
  }

 private:
  struct Release {
    void operator()(State* state) const { Free(state); }
  };

  std::unique_ptr<State, Release> state_;
  int variant_ = 0;
};

class Zstd final : public ByteCodec {
 public:
  Zstd(int level, bool checksum) : level_(level), checksum_(checksum) {}

  [[nodiscard]] std::size_t max_encoded_size(std::size_t size) const override {
    return ZSTD_compressBound(size);
  }

  std::size_t encode(ByteView plain, MutableBytes encoded, Scratch& /*scratch*/) const override {
    return zstd_compress(plain, encoded, level_, checksum_);
  }

  ByteView decode(ByteView encoded, MutableBytes room, Scratch& /*scratch*/) const override {
    return room.first(zstd_decompress(encoded, room));
  }

 private:
  int level_;
  bool checksum_;
};

class Deflate final : public ByteCodec {
 public:
  /// The stream is wrapped as by gzip, or else as by zlib.
  Deflate(int level, bool gzip) : level_(level), gzip_(gzip) {}

  [[nodiscard]] std::size_t max_encoded_size(std::size_t size) const override {
    return libdeflate_gzip_compress_bound(nullptr, size);
  }

  std::size_t encode(ByteView plain, MutableBytes encoded, Scratch& /*scratch*/) const override {
    thread_local Context<libdeflate_compressor, libdeflate_free_compressor> context;
    auto* compressor = context.get([&] { return libdeflate_alloc_compressor(level_); }, level_);
    const auto compress = gzip_ ? libdeflate_gzip_compress : libdeflate_zlib_compress;
    return compress(compressor, plain.data(), plain.size(), encoded.data(), encoded.size());
  }

  ByteView decode(ByteView encoded, MutableBytes room, Scratch& /*scratch*/) const override {
    thread_local Context<libdeflate_decompressor, libdeflate_free_decompressor> context;
    std::size_t size = 0;
    const auto decompress = gzip_ ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex;
    const char* name = gzip_ ? "gzip" : "zlib";
    // A gzip stream may have several members.
    while (!encoded.empty()) {
      std::size_t read = 0;
      std::size_t written = 0;
      const libdeflate_result result =
          decompress(context.get(libdeflate_alloc_decompressor), encoded.data(), encoded.size(),
                     room.data() + size, room.size() - size, &read, &written);
      if (result == LIBDEFLATE_INSUFFICIENT_SPACE) {
        fail<TooLittleRoom>("its {} stream holds more than the {} bytes expected", name,
                            room.size());
      }
      if (result != LIBDEFLATE_SUCCESS) fail<DataError>("its {} stream is damaged", name);
      encoded = encoded.subspan(read);
      size += written;
    }
    return room.first(size);
  }

 private:
  int level_;
  bool gzip_;
};

const char* as_chars(ByteView bytes) { return reinterpret_cast<const char*>(bytes.data()); }
char* as_chars(MutableBytes bytes) { return reinterpret_cast<char*>(bytes.data()); }

/// For the libraries that count in `int`.
int int_size(ByteView bytes) {
  return static_cast<int>(std::min<std::size_t>(bytes.size(), INT32_MAX));
}

class Lz4 final : public ByteCodec {
 public:
  explicit Lz4(int acceleration) : acceleration_(acceleration) {}

  [[nodiscard]] std::size_t max_encoded_size(std::size_t size) const override {
    return kHeader + size + size / 255 + 16;
  }

  std::size_t encode(ByteView plain, MutableBytes encoded, Scratch& /*scratch*/) const override {
    const std::size_t size = lz4_compress(plain, encoded.subspan(kHeader), acceleration_);
    if (size == 0) fail<ValueError>("a chunk of {} bytes is too large for LZ4", plain.size());
    store_little(encoded.data(), int_size(plain));
    return kHeader + size;
  }

  ByteView decode(ByteView encoded, MutableBytes room, Scratch& /*scratch*/) const override {
    const ByteView body = encoded.subspan(std::min(kHeader, encoded.size()));
    if (!body.empty() && load_little<std::uint32_t>(encoded.data()) > room.size()) {
      fail<TooLittleRoom>("its LZ4 stream is damaged, or holds more than {} bytes", room.size());
    }
    const int size = body.empty() ? -1 : lz4_decompress(body, room);
    if (size < 0 || size != load_little<std::int32_t>(encoded.data())) {
      fail<DataError>("its LZ4 stream is damaged");
    }
    return room.first(static_cast<std::size_t>(size));
  }

 private:
  static constexpr std::size_t kHeader = sizeof(std::int32_t);

  int acceleration_;
};

class Bzip2 final : public ByteCodec {
 public:
  explicit Bzip2(int level) : level_(level) {}

  [[nodiscard]] std::size_t max_encoded_size(std::size_t size) const override {
    return size + size / 100 + 601;
  }

  std::size_t encode(ByteView plain, MutableBytes encoded, Scratch& /*scratch*/) const override {
    unsigned size = int_size(encoded);
    const int result =
        BZ2_bzBuffToBuffCompress(as_chars(encoded), &size, const_cast<char*>(as_chars(plain)),
                                 int_size(plain), level_, 0, 0);
    if (result != BZ_OK) fail<Error>("bzip2 failed to compress, with code {}", result);
    return size;
  }

  ByteView decode(ByteView encoded, MutableBytes room, Scratch& /*scratch*/) const override {
    unsigned size = int_size(room);
    const int result = BZ2_bzBuffToBuffDecompress(
        as_chars(room), &size, const_cast<char*>(as_chars(encoded)), int_size(encoded), 0, 0);
    if (result == BZ_OUTBUFF_FULL) {
      fail<TooLittleRoom>("its bzip2 stream is damaged, or holds more than {} bytes", room.size());
    }
    if (result != BZ_OK) fail<DataError>("its bzip2 stream is damaged");
    return room.first(size);
  }

 private:
  int level_;
};

}  // namespace

std::size_t zstd_compress(ByteView plain, MutableBytes room, int level, bool checksum,
                          int shortest_match) {
  thread_local Context<ZSTD_CCtx, ZSTD_freeCCtx> context;
  ZSTD_CCtx* state = context.get(ZSTD_createCCtx);
  // A frame that did not fit leaves the context in mid-stream, where it ignores parameters.
  ZSTD_CCtx_reset(state, ZSTD_reset_session_only);
  ZSTD_CCtx_setParameter(state, ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(state, ZSTD_c_minMatch, shortest_match);
  ZSTD_CCtx_setParameter(state, ZSTD_c_checksumFlag, checksum ? 1 : 0);
  const std::size_t size =
      ZSTD_compress2(state, room.data(), room.size(), plain.data(), plain.size());
  if (ZSTD_isError(size) == 0) return size;
  if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall) return 0;
  fail<Error>("zstd failed to compress: {}", ZSTD_getErrorName(size));
}

std::size_t zstd_decompress(ByteView encoded, MutableBytes room) {
  thread_local Context<ZSTD_DCtx, ZSTD_freeDCtx> context;
  const std::size_t size = ZSTD_decompressDCtx(context.get(ZSTD_createDCtx), room.data(),
                                               room.size(), encoded.data(), encoded.size());
  if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall) {
    fail<TooLittleRoom>("its zstd stream is damaged, or holds more than {} bytes", room.size());
  }
  if (ZSTD_isError(size) != 0) {
    fail<DataError>("its zstd stream is damaged ({})", ZSTD_getErrorName(size));
  }
  return size;
}

std::size_t lz4_compress(ByteView plain, MutableBytes room, int acceleration) {
  return static_cast<std::size_t>(LZ4_compress_fast(as_chars(plain), as_chars(room),
                                                    int_size(plain), int_size(room), acceleration));
}

int lz4_decompress(ByteView encoded, MutableBytes room) {
  return LZ4_decompress_safe(as_chars(encoded), as_chars(room), int_size(encoded), int_size(room));
}

ByteCodecPtr make_zstd(int level, bool checksum) { return std::make_shared<Zstd>(level, checksum); }
ByteCodecPtr make_gzip(int level) { return std::make_shared<Deflate>(level, true); }
ByteCodecPtr make_zlib(int level) { return std::make_shared<Deflate>(level, false); }
ByteCodecPtr make_bzip2(int level) { return std::make_shared<Bzip2>(level); }
ByteCodecPtr make_lz4(int acceleration) { return std::make_shared<Lz4>(acceleration); }

}  // namespace chunkwise::internal
