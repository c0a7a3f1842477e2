#include "format/conventions/fill_attribute.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

#include "base/dtypes.hpp"
#include "base/text.hpp"
#include "chunkwise/error.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::string_view kDigits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

}  // namespace

const Json& member_of(const Json& object, const std::string& key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found != object.end() ? *found : kNull;
}

bool is_list_of_text(const Json& value) {
  return value.is_array() && std::all_of(value.begin(), value.end(), std::mem_fn(&Json::is_string));
}

std::string to_base64(std::string_view bytes) {
  std::string text;
  std::uint32_t bits = 0;
  int count = 0;
  for (const char byte : bytes) {
    bits = bits << 8 | static_cast<std::uint8_t>(byte);
    for (count += 8; count >= 6; count -= 6) text += kDigits[bits >> (count - 6) & 63];
  }
  if (count != 0) text += kDigits[bits << (6 - count) & 63];
  return text.append((4 - text.size() % 4) % 4, '=');
}

std::optional<std::string> from_base64(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_last_not_of('=') + 1);
  if (text.size() % 4 != 0 || digits.find_first_not_of(kDigits) != std::string_view::npos) {
    return std::nullopt;
  }
  std::string bytes;
  std::size_t bits = 0;
  int count = 0;
  for (const char digit : digits) {
    bits = bits << 6 | kDigits.find(digit);
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes += static_cast<char>(bits >> count);
  }
  return bytes;
}

Json attribute_of(const Scalar& number) {
  const DType dtype = number.dtype();
  if (dtype.is_bool()) return number.as<bool>();
  if (dtype.is_float()) return number.as<double>();
  if (dtype.is_signed()) return number.as<std::int64_t>();
  if (dtype.is_integer()) return number.as<std::uint64_t>();
  const DType part = part_type(dtype);
  const auto* bytes = static_cast<const char*>(number.bytes());
  return Json::array({Scalar::from_bytes(part, bytes).as<double>(),
                      Scalar::from_bytes(part, bytes + part.itemsize()).as<double>()});
}

std::string unread_attribute(std::string_view reason) {
  return "<not read by chunkwise: " + std::string(reason) + ">";
}

void nest_attribute(Json& values, const Coords& shape) {
  for (int axis = shape.size() - 1; axis > 0 && values.size() > 1; --axis) {
    Json rows = Json::array();
    for (std::size_t i = 0; i < values.size(); ++i) {
      rows[i / shape[axis]].push_back(std::move(values[i]));
    }
    values = std::move(rows);
  }
}

std::optional<Scalar> read_fill_attribute(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  const auto bytes = value.is_string() ? from_base64(value.get<std::string>()) : std::nullopt;
  if (!bytes || bytes->size() != sizeof(double)) return json_number(value);
  return Scalar::from_bytes(float64, bytes->data()).as<double>();
}

std::string base64_fill_attribute(double value) {
  return to_base64({reinterpret_cast<const char*>(&value), sizeof(value)});
}

Json bytes_fill_attribute(const std::string& bytes) {
  const bool is_text = is_utf8(bytes) && bytes.find('\0') == std::string::npos;
  return is_text ? Json(bytes) : Json(std::vector<std::uint8_t>(bytes.begin(), bytes.end()));
}

std::optional<Scalar> read_bytes_fill_attribute(const Json& value, DType dtype) {
  const auto is_byte = [](const Json& item) {
    return item.is_number_integer() && item >= 0 && item <= UINT8_MAX;
  };
  std::string bytes;
  if (value.is_string()) {
    bytes = value.get<std::string>();
  } else if (value.is_array() && std::all_of(value.begin(), value.end(), is_byte)) {
    for (const Json& item : value) bytes += static_cast<char>(item.get<int>());
  } else {
    return std::nullopt;
  }
  if (bytes.size() > dtype.itemsize()) return std::nullopt;
  return Scalar::from_text(bytes, dtype);
}

void add_missing_value(Json& attrs, const Json& marker) {
  Json& markers = attrs[kMissing];
  if (markers.is_null()) markers = marker;
  // Iterating over a single value gives that value.
  if (markers == marker || std::count(markers.begin(), markers.end(), marker) != 0) return;
  if (!markers.is_array()) markers = Json::array({markers});
  markers.push_back(marker);
}

void demote_fill_attribute(Json& attrs) {
  add_missing_value(attrs, Json(attrs["_FillValue"]));
  attrs.erase("_FillValue");
}

std::optional<Scalar> exactly_as(const Scalar& number, DType dtype) {
  try {
    const Scalar value = number.cast(dtype);
    if (value.as<double>() == number.as<double>()) return value;
  } catch (const Error&) {  // Out of range, or NaN for an integer
  }
  return std::nullopt;
}

}  // namespace chunkwise::internal
