#pragma once

#include <string>
#include <string_view>

#include "chunkwise/dtype.hpp"
#include "codec/json.hpp"

namespace chunkwise::internal {

/// A dtype as it lies in a file.
struct StoredType {
  DType dtype;
  /// Never set for items of one byte.
  bool big_endian = false;
};

/// Takes NumPy's spellings, such as ">i4", "f8" and "int32". Throws DataError for other dtypes.
StoredType parse_type_string(std::string_view text);

/// The same for a member of an object, where a structured dtype is a list.
StoredType type_member(const Json& object, std::string_view key);

/// Such as "<f4" and "|u1".
std::string type_string(StoredType type);

}  // namespace chunkwise::internal
