#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "format/blosc2/metadata.hpp"
#include "format/blosc2/msgpack.hpp"
#include "format/conventions/cf.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/conventions/markers.hpp"

namespace chunkwise::internal {

namespace {

/// xarray's name for them.
constexpr std::string_view kDims = "_ARRAY_DIMENSIONS";
/// JSON text with what Blosc2 has no place for: "fill_value", as its bytes in hexadecimal, and
/// "attrs", those that cannot be metalayers.
constexpr std::string_view kRest = "_chunkwise";
/// So that the table of their names stays within its 64 KiB.
constexpr std::size_t kMaxAttributeLayers = 1024;

/// JSON's text is UTF-8, so other bytes become a list of numbers.
void list_raw_bytes(Json& value) {  // NOLINT(misc-no-recursion)
  constexpr std::size_t kMaxListed = kMiB / 4;
  if (value.is_structured()) {
    for (Json& item : value) list_raw_bytes(item);
  } else if (value.is_string() && !is_utf8(value.get_ref<const std::string&>())) {
    if (value.get_ref<const std::string&>().size() > kMaxListed) throw DataError("too many bytes");
    value = bytes_fill_attribute(value.get<std::string>());
  }
}

/// A metalayer may hold anything, and none keeps its array from opening.
Json value_of(ByteView content) {
  try {
    MsgpackReader reader(content);
    Json value = reader.value();
    list_raw_bytes(value);
    dump_json(value);  // Checks that all names within it are UTF-8.
    if (reader.at_end()) return value;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return unread_attribute("a metalayer that JSON cannot express");
}

Bytes content_of(const Json& value) {
  std::string packed;
  Json::to_msgpack(value, packed);
  const ByteView bytes = std::as_bytes(std::span(packed));
  return {bytes.begin(), bytes.end()};
}

Scalar parse_hexadecimal(std::string_view digits, DType dtype) {
  std::vector<std::uint8_t> bytes(dtype.itemsize());
  bool valid = digits.size() == 2 * bytes.size();
  for (std::size_t i = 0; valid && i < bytes.size(); ++i) {
    const char* pair = &digits[2 * i];
    valid = std::from_chars(pair, pair + 2, bytes[i], 16).ptr == pair + 2;
  }
  if (!valid) fail<DataError>("its fill value is damaged");
  return Scalar::from_bytes(dtype, bytes.data());
}

bool can_be_metalayer(const std::string& name, const Json& value) {
  if (name.empty() || name.size() > Blosc2Frame::kMaxNameBytes || name == kDims || name == kRest ||
      name.find('\0') != std::string::npos) {
    return false;
  }
  return dump_json(value_of(content_of(value))) == dump_json(value);
}

}  // namespace

Blosc2Labels labels_of(const Metalayers& layers, const Blosc2Grid& grid) {
  Blosc2Labels labels{{}, {}, Scalar::zero(grid.type.dtype)};
  Json attrs = Json::object();
  for (const auto& [name, content] : layers) {
    if (!is_utf8(name)) continue;
    const Json value = value_of(content);
    if (name == kDims && is_list_of_text(value) && std::ssize(value) == grid.shape.size()) {
      labels.dims = value.get<std::vector<std::string>>();
    } else if (name == kRest && value.is_string()) {
      const Json rest = parse_json(value.get<std::string>());
      if (const std::string digits = string_member(rest, "fill_value", ""); !digits.empty()) {
        labels.fill_value = parse_hexadecimal(digits, grid.type.dtype);
      }
      if (const Json& more = member_of(rest, "attrs"); more.is_object()) attrs.update(more);
    } else {
      attrs[name] = value;
    }
  }
  labels.attrs = Attrs::parse(dump_json(attrs));
  imply_default_fill(labels.attrs.types, labels.fill_value, false);
  return labels;
}

Metalayers metalayers_for(const Blosc2Labels& labels) {
  const DType dtype = labels.fill_value.dtype();
  Json attrs = parse_json(Attrs{labels.attrs.json, cf_packing_types(labels.attrs.types)}.text());
  if (const auto fill = attrs.find("_FillValue"); fill != attrs.end() && dtype.is_float()) {
    // Only Zarr's readers know xarray's base64.
    if (const std::optional<Scalar> value = read_fill_attribute(*fill)) *fill = value->as<double>();
  }
  Metalayers layers;
  Json rest = Json::object();
  for (const auto& [name, value] : attrs.get_ref<const Json::object_t&>()) {
    if (layers.size() < kMaxAttributeLayers && can_be_metalayer(name, value)) {
      layers.emplace_back(name, content_of(value));
    } else {
      rest["attrs"][name] = value;
    }
  }
  if (labels.fill_value != Scalar::zero(dtype)) {
    const auto* bytes = static_cast<const std::uint8_t*>(labels.fill_value.bytes());
    rest["fill_value"] = fmt::format("{:02x}", fmt::join(bytes, bytes + dtype.itemsize(), ""));
  }
  if (!labels.dims.empty()) layers.emplace_back(kDims, content_of(labels.dims));
  if (!rest.empty()) layers.emplace_back(kRest, content_of(dump_json(rest)));
  std::int64_t total = 0;
  for (const auto& [name, content] : layers) total += std::ssize(content);
  if (total > kMaxJsonBytes / 2) fail<ValueError>("the attributes are past the limit of 32 MiB");
  return layers;
}

}  // namespace chunkwise::internal
