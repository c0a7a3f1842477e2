#pragma once

#include <string_view>

#include "codec/codec.hpp"

namespace chunkwise::internal {

inline constexpr std::string_view kVlenUtf8 = "vlen-utf8";

/// The number of strings, and then each after its length, all in 32 bits.
/// Its `max_encoded_size` leaves out the text, which has no bound.
CodecPtr make_vlen_utf8();

/// For blocks in memory, with a codec that would store the handles of strings. It gets each
/// string's number among the block's distinct ones, whose text follows. As above, the bound leaves
/// that out.
CodecPtr with_own_text(CodecPtr codec);

/// The room that `codec.encode` needs for these values, the text of their strings included.
std::size_t room_to_encode(const Codec& codec, const BlockLayout& layout, ByteView values);

}  // namespace chunkwise::internal
