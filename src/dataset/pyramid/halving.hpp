#pragma once

#include <cstdint>

#include "base/strided.hpp"

namespace chunkwise::internal {

/// What stands for a box of neighbouring pixels.
enum class Summary : std::uint8_t {
  Mean,  ///< Without NaN. Integers are rounded to the nearest, and ties to even.
  Mode,  ///< The least of the most frequent values. Only for integers.
};

/// Summarises boxes of `factors` in the values `from` of `shape`. Boxes at the far edges may be
/// smaller. The last three factors are 1 or 2, and all others 1. Rows are dense on both sides.
void halve(const Strided& to, const Strided& from, const Coords& shape, const Coords& factors,
           DType dtype, Summary summary);

}  // namespace chunkwise::internal
