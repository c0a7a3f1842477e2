#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "base/coords.hpp"
#include "chunkwise/scalar.hpp"

namespace chunkwise::internal {

/// Keeps the order of keys. An integer beyond 64 bits is held as the binary value of its digits.
using Json = nlohmann::ordered_json;

inline constexpr std::int64_t kMaxJsonBytes = 64 * kMiB;
inline constexpr int kMaxJsonDepth = 128;

/// Accepts bare NaN and Infinity. Throws DataError for bad syntax and past the limits.
Json parse_json(std::string_view text, int max_depth = kMaxJsonDepth);

enum class JsonStyle : std::uint8_t {
  Compact,  ///< One line, with NaN and Infinity bare.
  Stored,   ///< Indented and strictly JSON: NaN and Infinity become strings.
  Listed,   ///< Strictly JSON, on one line.
};

/// Throws ValueError for a string that is not UTF-8.
std::string dump_json(const Json& value, JsonStyle style = JsonStyle::Compact);

/// The start of the value's text, for messages.
std::string excerpt(const Json& value);

/// The weak scalar for a number, or for "NaN", "Infinity" or "-Infinity". Else empty.
std::optional<Scalar> json_number(const Json& value);

// These read a member of an object, and throw a DataError that names it if it is of the wrong kind.

/// Null if the member is absent or null.
const Json* find_member(const Json& object, std::string_view key);
const Json& required_member(const Json& object, std::string_view key);
std::string string_member(const Json& object, std::string_view key);
std::string string_member(const Json& object, std::string_view key, std::string_view fallback);
int integer_member(const Json& object, std::string_view key, int least, int most, int fallback);
/// A list of at most kMaxRank integers, none below `least`.
Coords coords_member(const Json& object, std::string_view key, std::int64_t least);

/// Zarr v3 gives a codec, grid or key encoding as an object with a name, or as the bare name.
std::string extension_name(const Json& extension);
const Json& extension_configuration(const Json& extension);

}  // namespace chunkwise::internal
