#pragma once

#include <cstdint>

#include "base/bytes.hpp"

namespace chunkwise::internal {

/// CRC-64/XZ. `before` is the digest of the bytes that came before these.
std::uint64_t digest_of(ByteView bytes, std::uint64_t before = 0);

}  // namespace chunkwise::internal
