#pragma once

#include <cstdint>

#include "codec/codec.hpp"

namespace chunkwise::internal {

/// Numbered as in zfp and in numcodecs' `mode`.
enum class ZfpMode : std::uint8_t { Rate = 2, Precision = 3, Accuracy = 4, Reversible = 5 };

/// Whether values of float32 or float64 are all finite, as lossy zfp needs them to be.
bool are_finite(DType dtype, ByteView values);

/// A zfp stream with its full header, as zfpy writes it. `parameter` is the bits per value, the bit
/// planes or the absolute tolerance. Throws DataError for a layout that zfp cannot take. Encoding
/// throws ValueError for values that would not come back as the mode promises.
CodecPtr make_zfp(ZfpMode mode, double parameter, const BlockLayout& layout);

}  // namespace chunkwise::internal
