#pragma once

#include "codec/json.hpp"
#include "codec/stages.hpp"

namespace chunkwise::internal {

/// Takes the configuration of numcodecs, which is that of Python's module `lzma`: a format, a
/// check, and a preset or filters. Throws DataError if it is bad.
ByteCodecPtr make_lzma(const Json& config);

}  // namespace chunkwise::internal
