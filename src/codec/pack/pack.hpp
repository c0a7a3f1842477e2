#pragma once

#include "codec/codec.hpp"

namespace chunkwise::internal {

/// Lossless prediction and bit-packing; docs/pack-format.md specifies the bytes.
CodecPtr make_pack_codec();

}  // namespace chunkwise::internal
