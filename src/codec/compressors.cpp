#include "codec/compressors.hpp"

#include <isa-l/crc.h>
#include <libdeflate.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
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

class Gzip final : public ByteCodec {
 public:
  explicit Gzip(int level) : level_(level) {}

  [[nodiscard]] std::size_t max_encoded_size(std::size_t size) const override {
    return libdeflate_gzip_compress_bound(nullptr, size);
  }

  std::size_t encode(ByteView plain, MutableBytes encoded, Scratch& /*scratch*/) const override {
    thread_local Context<libdeflate_compressor, libdeflate_free_compressor> context;
    auto* compressor = context.get([&] { return libdeflate_alloc_compressor(level_); }, level_);
    return libdeflate_gzip_compress(compressor, plain.data(), plain.size(), encoded.data(),
                                    encoded.size());
  }

  ByteView decode(ByteView encoded, MutableBytes room, Scratch& /*scratch*/) const override {
    thread_local Context<libdeflate_decompressor, libdeflate_free_decompressor> context;
    std::size_t size = 0;
    // A gzip stream may have several members.
    while (!encoded.empty()) {
      std::size_t read = 0;
      std::size_t written = 0;
      const libdeflate_result result = libdeflate_gzip_decompress_ex(
          context.get(libdeflate_alloc_decompressor), encoded.data(), encoded.size(),
          room.data() + size, room.size() - size, &read, &written);
      if (result == LIBDEFLATE_INSUFFICIENT_SPACE) {
        fail<DataError>("its gzip stream holds more than the {} bytes expected", room.size());
      }
      if (result != LIBDEFLATE_SUCCESS) fail<DataError>("its gzip stream is damaged");
      encoded = encoded.subspan(read);
      size += written;
    }
    return room.first(size);
  }

 private:
  int level_;
};

std::uint32_t crc32c(ByteView bytes) {
  std::uint32_t state = UINT32_MAX;
  while (!bytes.empty()) {
    const std::size_t size = std::min<std::size_t>(bytes.size(), kGiB);
    state = crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data())),
                        static_cast<int>(size), state);
    bytes = bytes.subspan(size);
  }
  return ~state;
}

class Crc32c final : public ByteCodec {
 public:
  [[nodiscard]] std::size_t max_encoded_size(std::size_t size) const override {
    return size + kSize;
  }

  [[nodiscard]] bool only_appends() const override { return true; }

  std::size_t encode(ByteView plain, MutableBytes encoded, Scratch& /*scratch*/) const override {
    if (encoded.data() != plain.data()) std::memcpy(encoded.data(), plain.data(), plain.size());
    store_little(&encoded[plain.size()], crc32c(plain));
    return plain.size() + kSize;
  }

  ByteView decode(ByteView encoded, MutableBytes /*room*/, Scratch& /*scratch*/) const override {
    if (encoded.size() < kSize) fail<DataError>("it is too short to hold its checksum");
    const ByteView plain = encoded.first(encoded.size() - kSize);
    if (crc32c(plain) != load_little<std::uint32_t>(&encoded[plain.size()])) {
      fail<DataError>("it fails its checksum");
    }
    return plain;
  }

 private:
  static constexpr std::size_t kSize = sizeof(std::uint32_t);
};

}  // namespace

std::size_t zstd_compress(ByteView plain, MutableBytes room, int level, bool checksum) {
  thread_local Context<ZSTD_CCtx, ZSTD_freeCCtx> context;
  ZSTD_CCtx* state = context.get(ZSTD_createCCtx);
  // A frame that did not fit leaves the context in mid-stream, where it ignores parameters.
  ZSTD_CCtx_reset(state, ZSTD_reset_session_only);
  ZSTD_CCtx_setParameter(state, ZSTD_c_compressionLevel, level);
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
  if (ZSTD_isError(size) != 0) {
    fail<DataError>("its zstd stream is damaged ({})", ZSTD_getErrorName(size));
  }
  return size;
}

ByteCodecPtr make_zstd(int level, bool checksum) { return std::make_shared<Zstd>(level, checksum); }
ByteCodecPtr make_gzip(int level) { return std::make_shared<Gzip>(level); }
ByteCodecPtr make_crc32c() { return std::make_shared<Crc32c>(); }

}  // namespace chunkwise::internal
