#pragma once

#include <cstdint>

#include "codec/stages.hpp"

namespace chunkwise::internal {

enum class Checksum : std::uint8_t { Crc32c, Crc32, Adler32, Fletcher32 };

/// `before` is the CRC32C of the bytes that came before these.
std::uint32_t crc32c(ByteView bytes, std::uint32_t before = 0);

/// Puts the checksum, as four little-endian bytes, after the bytes or before them.
ByteCodecPtr make_checksum(Checksum kind, bool at_start = false);

}  // namespace chunkwise::internal
