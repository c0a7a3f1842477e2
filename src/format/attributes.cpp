#include "format/attributes.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "codec/json.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/conventions/markers.hpp"

namespace chunkwise::internal {

namespace {

constexpr const char* kTypes = "_chunkwise_dtypes";

Json parse_attrs(const std::string& json) {
  // Attributes lie this far down in a group's consolidated metadata.
  constexpr int kLevelsAround = 4;
  Json attrs;
  try {
    attrs = json.empty() ? Json::object() : parse_json(json, kMaxJsonDepth - kLevelsAround);
  } catch (const DataError& error) {
    fail<ValueError>("bad attributes: {}", error.what());
  }
  if (!attrs.is_object()) {
    fail<ValueError>("attributes must be a JSON object, not {}", excerpt(attrs));
  }
  return attrs;
}

AttrTypes take_types(Json& attrs) {
  const Json names = attrs.value(kTypes, Json::object());
  attrs.erase(kTypes);
  AttrTypes types;
  for (const auto& [key, name] : names.items()) {
    const auto* dtype =
        std::ranges::find_if(kNumberDTypes, [&](DType known) { return name == known.name(); });
    if (!names.is_object() || dtype == kNumberDTypes.end()) {
      fail<ValueError>("{} must map attributes to dtypes of numbers, but is {}", kTypes,
                       excerpt(names));
    }
    // The type of `_FillValue` counts even without the attribute: see `imply_default_fill`.
    if (attrs.contains(key) || key == kFill) types[key] = *dtype;
  }
  return types;
}

/// Gives floats the markers that they can equal, since other readers compare without rounding.
void round_missing_values(Json& attrs, DType dtype) {
  if (!dtype.is_float() || !attrs.contains("missing_value")) return;
  // Iterating over a single value gives that value.
  for (Json& item : attrs["missing_value"]) {
    if (!item.is_number()) continue;
    const std::optional<Scalar> marker = stored_marker(item.get<double>(), attrs, dtype);
    if (marker && marker->as<double>() != item.get<double>()) item = marker->as<double>();
  }
}

/// Other readers take a `_FillValue` for one number, and `missing_value` for any count of them.
void keep_one_fill_value(Json& attrs) {
  if (!attrs.contains(kFill) || !attrs[kFill].is_array() || attrs[kFill].empty()) return;
  const Json markers = attrs[kFill];
  attrs[kFill] = markers.front();
  for (std::size_t i = 1; i < markers.size(); ++i) add_missing_value(attrs, markers[i]);
}

}  // namespace

Attrs Attrs::parse(const std::string& text) {
  Json attrs = parse_attrs(text);
  AttrTypes types = take_types(attrs);
  return {dump_json(attrs), std::move(types)};
}

std::string Attrs::text() const {
  if (types.empty()) return json;
  Json attrs = parse_json(json);
  for (const auto& [name, dtype] : types) attrs[kTypes][name] = dtype.name();
  return dump_json(attrs);
}

Attrs Attrs::replaced_by(Attrs others) const {
  if (types.empty()) return others;
  const Json before = parse_json(json);
  const Json after = parse_json(others.json);
  for (const auto& [name, dtype] : types) {
    const bool was_there = before.contains(name);
    if (was_there != after.contains(name)) continue;
    // As text, so that NaN equals NaN.
    if (was_there ? dump_json(before[name]) == dump_json(after[name]) : name == kFill) {
      others.types.emplace(name, dtype);
    }
  }
  return others;
}

std::string checked_attrs(const std::string& json) { return Attrs::parse(json).json; }

std::string attrs_for_dtype(const std::string& json, DType dtype) {
  Json attrs = parse_attrs(json);
  attrs.erase(kTypes);
  if (!dtype.is_real()) return dump_json(attrs);
  keep_one_fill_value(attrs);
  round_missing_values(attrs, dtype);
  const auto fill = attrs.find(kFill);
  if (fill == attrs.end()) return dump_json(attrs);
  std::optional<Scalar> value = read_fill_attribute(*fill);
  if (value) value = stored_marker(*value, attrs, dtype);
  if (!value) {
    attrs.erase(fill);
  } else if (dtype.is_float()) {
    *fill = base64_fill_attribute(value->as<double>());
  } else {
    *fill = parse_json(value->to_string());
  }
  return dump_json(attrs);
}

}  // namespace chunkwise::internal
