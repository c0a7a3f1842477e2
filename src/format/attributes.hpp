#pragma once

#include <string>

#include "chunkwise/dtype.hpp"

namespace chunkwise::internal {

/// The same object on one line; "{}" for no text. Throws ValueError unless it is a JSON object.
std::string checked_attrs(const std::string& json);

/// Rewrites `_FillValue` as xarray needs it on a Zarr v3 array of `dtype`: the base64 of a float64
/// for floats, and else an integer. One that the dtype cannot hold is dropped. It is left alone
/// on what is not a real number.
std::string attrs_for_dtype(const std::string& json, DType dtype);

}  // namespace chunkwise::internal
