#pragma once

#include <vector>

#include "chunkwise/scalar.hpp"
#include "codec/codec.hpp"

namespace chunkwise::internal {

/// Rounds floats of `dtype` to `keep_bits` mantissa bits, to nearest even, and hands them to
/// `codec`. NaN, infinities and the `markers`, such as the fill value, stay as they are, and no
/// finite value becomes infinite or a marker. Throws ValueError for another dtype or too many bits.
CodecPtr with_rounding(CodecPtr codec, DType dtype, int keep_bits, std::vector<Scalar> markers);

}  // namespace chunkwise::internal
