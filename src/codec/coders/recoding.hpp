#pragma once

#include "codec/json.hpp"
#include "codec/stages.hpp"

namespace chunkwise::internal {

// Zarr's filters that turn each number into another. They take a codec's configuration, for values
// of `dtype`, and throw DataError if that is bad. A value that has no result is a ValueError when
// it is encoded, and a DataError when it is decoded.

/// "scale_offset": stores `(x - offset) * scale`, computed in the values' own type.
FilterPtr make_scale_offset(const Json& config, DType dtype);

/// "cast_value": stores the same numbers in another type, rounded, clamped or mapped as it says.
FilterPtr make_cast_value(const Json& config, DType dtype);

}  // namespace chunkwise::internal
