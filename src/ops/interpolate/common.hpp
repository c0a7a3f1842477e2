// What the kinds of interpolation share.

#pragma once

#include <span>

#include "base/dtypes.hpp"
#include "chunkwise/dtype.hpp"

namespace chunkwise::internal {

/// The last position in `rising` whose value is at most `x`, or 0. Neighbouring values often lie in
/// the same interval or the next, so `guess`, which is a position, is tried first.
inline std::size_t interval_of(std::span<const double> rising, double x, std::size_t guess) {
  if (guess + 2 < rising.size() && rising[guess] <= x && x < rising[guess + 2]) {
    return guess + static_cast<std::size_t>(rising[guess + 1] <= x);
  }
  std::size_t first = 0;
  for (std::size_t count = rising.size(); count > 1; count -= count / 2) {
    first += rising[first + count / 2] <= x ? count / 2 : 0;
  }
  return first;
}

/// The type of what lies between real values: float32 for narrow floats, and otherwise float64.
inline DType interpolated_type(std::string_view operation, DType dtype) {
  if (!dtype.is_real()) refuse_dtype(operation, dtype);
  return dtype.is_float() ? promote_types(dtype, float32) : float64;
}

}  // namespace chunkwise::internal
