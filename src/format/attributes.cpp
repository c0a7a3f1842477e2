#include "format/attributes.hpp"

#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "codec/json.hpp"
#include "format/fill_attribute.hpp"

namespace chunkwise::internal {

namespace {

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

}  // namespace

std::string checked_attrs(const std::string& json) { return dump_json(parse_attrs(json)); }

std::string attrs_for_dtype(const std::string& json, DType dtype) {
  Json attrs = parse_attrs(json);
  const auto fill = attrs.find("_FillValue");
  if (fill == attrs.end() || !dtype.is_real()) return dump_json(attrs);
  std::optional<Scalar> value = read_fill_attribute(*fill);
  // With _Unsigned, the attribute may be of the other signedness.
  const DType holder = dtype.is_integer() && attrs.contains("_Unsigned") ? int64 : dtype;
  if (value) value = dtype.is_float() ? value->cast(dtype) : exactly_as(*value, holder);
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
