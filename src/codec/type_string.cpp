#include "codec/type_string.hpp"

#include <nlohmann/json.hpp>

#include "base/dtypes.hpp"
#include "base/fail.hpp"

namespace chunkwise::internal {

StoredType parse_type_string(std::string_view text) {
  const std::string_view code = text.substr(text.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const DType dtype : kAllDTypes) {
    if (text == dtype.name() || code == type_string({dtype}).substr(1)) {
      return {dtype, text.starts_with('>') && dtype.itemsize() > 1};
    }
  }
  fail<DataError>(
      "unsupported dtype '{}'; the supported ones are bool, integers, float32 and float64", text);
}

StoredType type_member(const Json& object, std::string_view key) {
  const Json& type = required_member(object, key);
  return parse_type_string(type.is_string() ? type.get<std::string>() : excerpt(type));
}

std::string type_string(StoredType type) {
  constexpr std::string_view kLetterOfKind = "biuf";
  const char order = type.big_endian ? '>' : '<';
  return fmt::format("{}{}{}", type.dtype.itemsize() == 1 ? '|' : order,
                     kLetterOfKind[static_cast<std::size_t>(type.dtype.kind())],
                     type.dtype.itemsize());
}

}  // namespace chunkwise::internal
