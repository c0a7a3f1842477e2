#include "codec/type_string.hpp"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "base/dtypes.hpp"
#include "base/fail.hpp"

namespace chunkwise::internal {

namespace {

/// `code` has no byte order. Throws TypeError for a size or a unit that there is not.
std::optional<DType> find_type(std::string_view code) {
  for (const DType dtype : kNumberDTypes) {
    if (code == dtype.name() || code == type_string({dtype}).substr(1)) return dtype;
  }
  if (code.starts_with("M8")) return DType::parse(fmt::format("datetime64{}", code.substr(2)));
  if (code.starts_with("m8")) return DType::parse(fmt::format("timedelta64{}", code.substr(2)));
  for (const char* start : {"S", "U", "datetime64", "timedelta64"}) {
    if (code.starts_with(start)) return DType::parse(code);
  }
  return std::nullopt;
}

}  // namespace

StoredType parse_type_string(std::string_view text) {
  try {
    if (const auto dtype = find_type(text.substr(text.find_first_of("<>|=") == 0 ? 1 : 0))) {
      return {*dtype, text.starts_with('>') && swap_size(*dtype) > 1};
    }
  } catch (const TypeError&) {  // Said below, in terms of stored data
  }
  fail<DataError>("unsupported dtype '{}'; numbers, times and strings are supported", text);
}

StoredType type_member(const Json& object, std::string_view key) {
  const Json& type = required_member(object, key);
  return parse_type_string(type.is_string() ? type.get<std::string>() : excerpt(type));
}

std::string type_string(StoredType type) {
  constexpr std::string_view kLetterOfKind = "biufcMmSUO";
  const DType dtype = type.dtype;
  if (dtype == string_) return "|O";
  const char order = type.big_endian ? '>' : '<';
  const std::string name = dtype.name();
  return fmt::format("{}{}{}{}", swap_size(dtype) == 1 ? '|' : order,
                     kLetterOfKind[static_cast<std::size_t>(dtype.kind())],
                     dtype.is_text() ? name.substr(1) : std::to_string(dtype.itemsize()),
                     name.substr(std::min(name.find('['), name.size())));
}

std::optional<Scalar> float_from_hex(std::string_view text, DType dtype) {
  if (!text.starts_with("0x") || text.size() != 2 + 2 * dtype.itemsize()) return std::nullopt;
  std::uint64_t bits = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data() + 2, end, bits, 16).ptr != end) return std::nullopt;
  return Scalar::from_bytes(dtype, &bits);
}

}  // namespace chunkwise::internal
