#pragma once

#include <optional>
#include <string>

#include "chunkwise/scalar.hpp"
#include "codec/json.hpp"

namespace chunkwise::internal {

/// The number in a `_FillValue` attribute, plain or in xarray's base64. Else empty.
std::optional<Scalar> read_fill_attribute(const Json& value);

/// xarray's form: the base64 of a little-endian float64.
std::string base64_fill_attribute(double value);

/// `number` as a value of `dtype`, if one equals it.
std::optional<Scalar> exactly_as(const Scalar& number, DType dtype);

}  // namespace chunkwise::internal
