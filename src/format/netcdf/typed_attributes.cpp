#include "format/netcdf/typed_attributes.hpp"

#include <array>
#include <utility>

#include "base/text.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/conventions/markers.hpp"

namespace chunkwise::internal {

std::string as_utf8(std::string_view text) {
  if (is_utf8(text)) return std::string(text);
  std::string recoded;
  for (const unsigned char letter : text) {
    if (letter >= 0x80) recoded += static_cast<char>(0xc0 | letter >> 6);
    recoded += static_cast<char>(letter & (letter >= 0x80 ? 0xbf : 0x7f));
  }
  return recoded;
}

void TypedAttributes::add_numbers(const std::string& name, DType dtype, ByteView numbers) {
  Json list = Json::array();
  for (std::size_t at = 0; at < numbers.size(); at += dtype.itemsize()) {
    list.push_back(attribute_of(Scalar::from_bytes(dtype, &numbers[at])));
  }
  values[name] = std::move(list.size() == 1 ? list.front() : list);
  if (dtype.is_real()) types[name] = dtype;
}

void TypedAttributes::add_text(const std::string& name, std::string text) {
  if (name == "_FillValue") fill_bytes = text.substr(0, text.find_last_not_of('\0') + 1);
  // C programs often count the terminator, or a whole buffer.
  std::erase(text, '\0');
  values[name] = as_utf8(text);
}

DType TypedAttributes::apply_to_variable(DType stored) {
  // In an array of bytes, recoding the `_FillValue` as UTF-8 would make it mark other values.
  if (fill_bytes && stored.kind() == DType::Kind::Bytes)
    values[kFill] = bytes_fill_attribute(*fill_bytes);
  if (stored != int8 || member_of(values, "dtype") != "bool") return stored;
  values.erase("dtype");
  return bool_;
}

Scalar netcdf_fill_value(const Json& attrs, DType dtype) {
  const auto defaults = std::to_array<std::pair<DType, Scalar>>({
      {int8, -127},
      {int16, -32767},
      {int32, -2147483647},
      {int64, INT64_MIN + 2},
      {uint8, UINT8_MAX},
      {uint16, UINT16_MAX},
      {uint32, UINT32_MAX},
      {uint64, UINT64_MAX - 1},
      {float32, kDefaultFloatFill},
      {float64, kDefaultFloatFill},
  });
  const Json& attribute = member_of(attrs, kFill);
  for (const auto& [type, usual] : defaults) {
    if (type != dtype) continue;
    std::optional<Scalar> fill = read_fill_attribute(attribute);
    if (fill) fill = stored_marker(*fill, attrs, dtype);
    return fill.value_or(usual).cast(dtype);
  }
  if (dtype.kind() == DType::Kind::Bytes) {
    if (const auto fill = read_bytes_fill_attribute(attribute, dtype)) return *fill;
  }
  const bool has_text = dtype.is_text() && attribute.is_string();
  return has_text ? Scalar::from_text(attribute.get<std::string>(), dtype) : Scalar::zero(dtype);
}

}  // namespace chunkwise::internal
