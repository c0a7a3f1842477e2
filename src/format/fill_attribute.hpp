#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "chunkwise/scalar.hpp"
#include "codec/json.hpp"

namespace chunkwise::internal {

std::string to_base64(std::string_view bytes);
/// Empty if the text is no base64.
std::optional<std::string> from_base64(std::string_view text);

/// The number in a `_FillValue` attribute, plain or in xarray's base64. Else empty.
std::optional<Scalar> read_fill_attribute(const Json& value);

/// xarray's form: the base64 of a little-endian float64.
std::string base64_fill_attribute(double value);

/// The `_FillValue` of an array of bytes: their text if that is UTF-8 without NUL, and else a list
/// of them.
Json bytes_fill_attribute(const std::string& bytes);

/// What such an attribute stands for in `dtype`. Empty if it is malformed or too long.
std::optional<Scalar> read_bytes_fill_attribute(const Json& value, DType dtype);

/// Renames a `_FillValue` that a format cannot hold to `missing_value`, unless there is one.
void demote_fill_attribute(Json& attrs);

/// `number` as a value of `dtype`, if one equals it.
std::optional<Scalar> exactly_as(const Scalar& number, DType dtype);

}  // namespace chunkwise::internal
