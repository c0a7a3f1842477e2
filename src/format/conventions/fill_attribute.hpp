#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "chunkwise/scalar.hpp"
#include "codec/json.hpp"

namespace chunkwise::internal {

inline constexpr const char* kFill = "_FillValue";
inline constexpr const char* kMissing = "missing_value";

/// Null unless `object` is an object and has that member. Unlike `find_member` it never throws, so
/// it suits attributes, which any program may have written in any form.
const Json& member_of(const Json& object, const std::string& key);
bool is_list_of_text(const Json& value);

std::string to_base64(std::string_view bytes);
/// Empty if the text is no base64.
std::optional<std::string> from_base64(std::string_view text);

/// A real number as it is, and a complex one as the list of its two parts.
Json attribute_of(const Scalar& number);

/// The text that stands for an attribute that cannot be read, so that it does not vanish unseen.
std::string unread_attribute(std::string_view reason);

/// Makes a flat list of values in C order into lists of lists.
void nest_attribute(Json& values, const Coords& shape);

/// The number in a `_FillValue` attribute, plain or in xarray's base64. Else empty.
std::optional<Scalar> read_fill_attribute(const Json& value);

/// xarray's form: the base64 of a little-endian float64.
std::string base64_fill_attribute(double value);

/// The `_FillValue` of an array of bytes: their text if that is UTF-8 without NUL, and else a list
/// of them.
Json bytes_fill_attribute(const std::string& bytes);

/// What such an attribute stands for in `dtype`. Empty if it is malformed or too long.
std::optional<Scalar> read_bytes_fill_attribute(const Json& value, DType dtype);

/// Adds a marker to those in `missing_value`, which becomes a list if it holds another.
void add_missing_value(Json& attrs, const Json& marker);

/// Moves a `_FillValue` that a format cannot hold to `missing_value`.
void demote_fill_attribute(Json& attrs);

/// `number` as a value of `dtype`, if one equals it.
std::optional<Scalar> exactly_as(const Scalar& number, DType dtype);

}  // namespace chunkwise::internal
