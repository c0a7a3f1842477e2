#pragma once

#include <string>
#include <string_view>

namespace chunkwise::internal {

/// A text that is equal for two valid lists of codecs if they decode alike. Another program that
/// rewrites an array's metadata, as for an append, spells the same codecs in its own way.
std::string codec_signature(std::string_view codecs);

}  // namespace chunkwise::internal
