#include "codec/coders/checksums.hpp"

#include <isa-l/crc.h>
#include <libdeflate.h>

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"
#include "codec/little_endian.hpp"

namespace chunkwise::internal {

namespace {

/// HDF5's variant: over big-endian words, and a sum is 0 only if all words are.
std::uint32_t fletcher32(ByteView bytes) {
  const auto reduced = [](std::uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % UINT16_MAX + 1; };
  std::uint64_t words = 0;
  std::uint64_t sums = 0;
  while (!bytes.empty()) {
    const ByteView run = bytes.first(std::min<std::size_t>(bytes.size(), kMiB));
    for (std::size_t at = 0; at < run.size(); at += 2) {
      words += std::to_integer<std::uint64_t>(run[at]) << 8;
      if (at + 1 < run.size()) words += std::to_integer<std::uint64_t>(run[at + 1]);
      sums += words;
    }
    words = reduced(words);
    sums = reduced(sums);
    bytes = bytes.subspan(run.size());
  }
  return static_cast<std::uint32_t>(sums << 16 | words);
}

class Checksummed final : public ByteCodec {
 public:
  Checksummed(Checksum kind, bool at_start) : kind_(kind), at_start_(at_start) {}

  [[nodiscard]] std::size_t max_encoded_size(std::size_t size) const override {
    return size + kSize;
  }

  [[nodiscard]] bool only_appends() const override { return !at_start_; }

  std::size_t encode(ByteView plain, MutableBytes encoded, Scratch& /*scratch*/) const override {
    std::byte* body = &encoded[at_start_ ? kSize : 0];
    if (body != plain.data()) std::memcpy(body, plain.data(), plain.size());
    store_little(&encoded[at_start_ ? 0 : plain.size()], sum_of(plain));
    return plain.size() + kSize;
  }

  ByteView decode(ByteView encoded, MutableBytes /*room*/, Scratch& /*scratch*/) const override {
    if (encoded.size() < kSize) fail<DataError>("it is too short to hold its checksum");
    const ByteView plain = encoded.subspan(at_start_ ? kSize : 0, encoded.size() - kSize);
    if (sum_of(plain) != load_little<std::uint32_t>(&encoded[at_start_ ? 0 : plain.size()])) {
      fail<DataError>("it fails its checksum");
    }
    return plain;
  }

 private:
  static constexpr std::size_t kSize = sizeof(std::uint32_t);

  [[nodiscard]] std::uint32_t sum_of(ByteView bytes) const {
    if (kind_ == Checksum::Crc32c) return crc32c(bytes);
    if (kind_ == Checksum::Crc32) return libdeflate_crc32(0, bytes.data(), bytes.size());
    if (kind_ == Checksum::Adler32) return libdeflate_adler32(1, bytes.data(), bytes.size());
    return fletcher32(bytes);
  }

  Checksum kind_;
  bool at_start_;
};

}  // namespace

std::uint32_t crc32c(ByteView bytes, std::uint32_t before) {
  std::uint32_t state = ~before;
  while (!bytes.empty()) {
    const std::size_t size = std::min<std::size_t>(bytes.size(), kGiB);
    state = crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data())),
                        static_cast<int>(size), state);
    bytes = bytes.subspan(size);
  }
  return ~state;
}

ByteCodecPtr make_checksum(Checksum kind, bool at_start) {
  return std::make_shared<Checksummed>(kind, at_start);
}

}  // namespace chunkwise::internal
