#pragma once

#include <span>
#include <string_view>

#include "codec/blosc.hpp"
#include "codec/json.hpp"
#include "codec/stages.hpp"

namespace chunkwise::internal {

/// Zarr v3 names a codec of numcodecs by this and its id.
inline constexpr std::string_view kNumcodecsPrefix = "numcodecs.";

/// A codec of numcodecs that Zarr v3 has no codec of its own for.
struct Numcodec {
  std::string_view name;
  /// Such a filter only decodes. Zarr v3 lists it before `bytes`, and Zarr v2 anywhere.
  bool on_values;
  /// `dtype` is that of the values that reach it, and it sets that of those that leave it. Gives
  /// null if decoding has nothing to do. Throws DataError for a bad configuration.
  ByteCodecPtr (*make)(const Json& config, DType& dtype);
};

std::span<const Numcodec> numcodecs();

/// Blosc's "shuffle", by name as in Zarr v3 or by number as in numcodecs. Throws DataError.
Shuffle blosc_shuffle(const Json& config, DType dtype, Shuffle fallback);

}  // namespace chunkwise::internal
