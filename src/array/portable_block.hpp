#pragma once

#include "codec/codec.hpp"

namespace chunkwise::internal {

/// The values in a form that another process can read, in memory of `scratch`: the pack codec's,
/// or for `string_`, whose elements are handles, one text after another.
ByteView encode_portable(const BlockLayout& layout, ByteView values, Scratch& scratch);

/// Throws DataError if `encoded` is not a block of that layout.
void decode_portable(const BlockLayout& layout, ByteView encoded, MutableBytes values,
                     Scratch& scratch);

}  // namespace chunkwise::internal
