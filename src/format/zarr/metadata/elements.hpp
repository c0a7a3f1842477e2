#pragma once

#include "chunkwise/scalar.hpp"
#include "codec/json.hpp"

namespace chunkwise::internal {

// How Zarr's metadata spells dtypes and fill values. What the core of v3 lacks is spelt as by
// zarr-python. The readers throw DataError.

DType parse_data_type(const Json& data_type);
Json data_type_json(DType dtype);

Scalar parse_fill_value(const Json& json, DType dtype);
/// Zarr v2 has one NaN, where v3 keeps its bits.
Json fill_value_json(const Scalar& value, bool keep_nan_bits);

}  // namespace chunkwise::internal
