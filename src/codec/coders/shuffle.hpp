#pragma once

#include <cstddef>

#include "base/bytes.hpp"

namespace chunkwise::internal {

// Blosc's byte shuffle: the first bytes of all items, then their second bytes, and so on, and last
// the bytes that make no whole item. The two buffers are of one size and do not overlap.

void shuffle_bytes(ByteView items, MutableBytes planes, std::size_t itemsize);
void unshuffle_bytes(ByteView planes, MutableBytes items, std::size_t itemsize);

}  // namespace chunkwise::internal
