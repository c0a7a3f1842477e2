#pragma once

#include <limits>
#include <vector>

#include "chunkwise/scalar.hpp"
#include "codec/codec.hpp"

namespace chunkwise::internal {

/// Which values of an array are data: those from `least` to `most` that are no marker.
struct Validity {
  static constexpr double kUnbounded = std::numeric_limits<double>::infinity();

  std::vector<Scalar> markers{};
  double least = -kUnbounded;
  double most = kUnbounded;
};

/// Rounds floats of `dtype` to `keep_bits` mantissa bits, to nearest even, and hands them to
/// `codec`. NaN, infinities, fill values and markers stay as they are. So does a value that would
/// become a marker or a fill value other than zero, or would cross a bound of `validity`. No finite
/// value becomes infinite. Throws ValueError for another dtype or too many bits.
CodecPtr with_rounding(CodecPtr codec, DType dtype, int keep_bits,
                       const std::vector<Scalar>& fill_values, Validity validity = {});

}  // namespace chunkwise::internal
