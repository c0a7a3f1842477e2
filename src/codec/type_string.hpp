#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "chunkwise/dtype.hpp"
#include "codec/json.hpp"

namespace chunkwise::internal {

/// A dtype as it lies in a file.
struct StoredType {
  DType dtype;
  /// Never set for single bytes, or strings of them.
  bool big_endian = false;
};

/// Takes NumPy's spellings, such as ">i4", "<M8[ms]" and "int32". Throws DataError for other
/// dtypes, and for objects.
StoredType parse_type_string(std::string_view text);

/// The same for a member of an object, where a structured dtype is a list.
StoredType type_member(const Json& object, std::string_view key);

/// Such as "<f4" and "|S3"; "|O" for `string_`.
std::string type_string(StoredType type);

/// The float whose bits Zarr spells as in "0x7fc00000". Empty for any other text.
std::optional<Scalar> float_from_hex(std::string_view text, DType dtype);

}  // namespace chunkwise::internal
