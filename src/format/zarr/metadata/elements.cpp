#include "format/zarr/metadata/elements.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "base/times.hpp"
#include "codec/type_string.hpp"
#include "format/conventions/fill_attribute.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::string_view kDatetime = "numpy.datetime64";
constexpr std::string_view kTimedelta = "numpy.timedelta64";
constexpr std::string_view kBytes = "null_terminated_bytes";
constexpr std::string_view kUnicode = "fixed_length_utf32";
constexpr const char* kLength = "length_bytes";

DType time_type(std::string_view name, const Json& config) {
  const std::string spelt = string_member(config, "unit");
  const std::optional<TimeUnit> unit = find_time_unit(spelt);
  if (!unit) fail<DataError>("unsupported unit of time '{}'", spelt);
  const int multiplier = integer_member(config, "scale_factor", 1, INT32_MAX, 1);
  return (name == kDatetime ? DType::datetime : DType::timedelta)(*unit, multiplier);
}

DType text_type(std::string_view name, const Json& config) {
  const int bytes = integer_member(config, kLength, 1, INT32_MAX, 0);
  if (name == kBytes) return DType::bytes(bytes);
  if (bytes % 4 != 0) fail<DataError>("{} bytes are no whole number of UTF-32 characters", bytes);
  return DType::unicode(bytes / 4);
}

std::optional<Scalar> real_value(const Json& json, DType dtype) {
  if (const auto value = json.is_boolean() ? json.get<bool>() : json_number(json)) {
    return dtype.is_float() ? value->cast(dtype) : exactly_as(*value, dtype);
  }
  if (!json.is_string() || !dtype.is_float()) return std::nullopt;
  return float_from_hex(json.get_ref<const std::string&>(), dtype);
}

std::optional<Scalar> complex_value(const Json& json, DType dtype) {
  const Json parts = json.is_array() ? json : Json::array({json, 0});
  if (parts.size() != 2) return std::nullopt;
  std::string bytes;
  for (const Json& part : parts) {
    const std::optional<Scalar> value = real_value(part, part_type(dtype));
    if (!value) return std::nullopt;
    bytes.append(static_cast<const char*>(value->bytes()), dtype.itemsize() / 2);
  }
  return Scalar::from_bytes(dtype, bytes.data());
}

std::optional<Scalar> time_value(const Json& json, DType dtype) {
  const std::optional<Scalar> count = json == "NaT" ? kNotATime : real_value(json, int64);
  return count ? std::optional(count->cast(dtype)) : std::nullopt;
}

std::optional<Scalar> text_value(const Json& json, DType dtype) {
  // zarr-python 2 gave arrays of every dtype the fill value 0.
  if (json == 0) return Scalar::from_text(dtype == string_ ? "0" : "", dtype);
  if (!json.is_string()) return std::nullopt;
  const auto& text = json.get_ref<const std::string&>();
  if (dtype.kind() != DType::Kind::Bytes) return Scalar::from_text(text, dtype);
  return Scalar::from_text(from_base64(text).value_or(text), dtype);
}

Json real_json(const Scalar& value, bool keep_nan_bits) {
  const DType dtype = value.dtype();
  if (!dtype.is_float()) return parse_json(value.to_string());
  if (!keep_nan_bits || !std::isnan(value.as<double>())) return value.as<double>();
  if (value == Scalar(std::numeric_limits<double>::quiet_NaN()).cast(dtype)) return "NaN";
  std::uint64_t bits = 0;
  std::memcpy(&bits, value.bytes(), sizeof(bits));
  return fmt::format("0x{:x}", bits);
}

}  // namespace

DType parse_data_type(const Json& data_type) {
  const std::string name = extension_name(data_type);
  const Json& config = extension_configuration(data_type);
  if (name == kDatetime || name == kTimedelta) return time_type(name, config);
  if (name == kBytes || name == kUnicode) return text_type(name, config);
  if (name == string_.name()) return string_;
  for (const DType dtype : kNumberDTypes) {
    if (name == dtype.name()) return dtype;
  }
  fail<DataError>("unsupported dtype '{}'; numbers, times and strings are supported", name);
}

Json data_type_json(DType dtype) {
  if (dtype.is_number() || dtype == string_) return dtype.name();
  if (dtype.is_text()) {
    return {{"name", dtype.kind() == DType::Kind::Bytes ? kBytes : kUnicode},
            {"configuration", {{kLength, dtype.itemsize()}}}};
  }
  return {
      {"name", dtype.is_datetime() ? kDatetime : kTimedelta},
      {"configuration",
       {{"unit", time_unit_name(dtype.time_unit())}, {"scale_factor", dtype.time_multiplier()}}}};
}

Scalar parse_fill_value(const Json& json, DType dtype) {
  auto* read = real_value;
  if (dtype.is_complex()) read = complex_value;
  if (dtype.is_time()) read = time_value;
  if (dtype.is_text()) read = text_value;
  const std::optional<Scalar> value = read(json, dtype);
  if (!value) fail<DataError>("the fill value {} is no {}", excerpt(json), dtype.name());
  return *value;
}

Json fill_value_json(const Scalar& value, bool keep_nan_bits) {
  const DType dtype = value.dtype();
  if (dtype.kind() == DType::Kind::Bytes) return to_base64(value.to_string());
  if (dtype.is_text()) return value.to_string();
  if (dtype.is_time()) return value.as<std::int64_t>();
  if (!dtype.is_complex()) return real_json(value, keep_nan_bits);
  const DType part = part_type(dtype);
  const auto* bytes = static_cast<const char*>(value.bytes());
  return Json::array({real_json(Scalar::from_bytes(part, bytes), keep_nan_bits),
                      real_json(Scalar::from_bytes(part, bytes + part.itemsize()), keep_nan_bits)});
}

}  // namespace chunkwise::internal
