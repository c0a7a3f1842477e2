#include "format/conventions/cf.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "codec/json.hpp"
#include "format/conventions/cf_time.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/conventions/markers.hpp"
#include "format/conventions/quantities.hpp"

namespace chunkwise::internal {

namespace {

constexpr const char* kScale = "scale_factor";
constexpr const char* kOffset = "add_offset";
constexpr const char* kUnsigned = "_Unsigned";
constexpr std::array kPacking = {kFill, kMissing, kScale, kOffset, kUnsigned};

std::optional<Scalar> one_number(const Json& attrs, const char* key) {
  const Json* value = find_member(attrs, key);
  if (value == nullptr) return std::nullopt;
  const std::vector<Scalar> numbers = numbers_in(attrs, key);
  if (numbers.size() != 1) {
    fail<DataError>("the attribute {} is {}, not a number; open the array with decode=False", key,
                    excerpt(*value));
  }
  return numbers.front();
}

/// Whether the attributes name markers, even if no value can equal them.
enum class Markers : std::uint8_t { None, OnlyNan, Numbers };

Markers markers_in(const Json& attrs) {
  Markers found = Markers::None;
  for (const char* key : {kFill, kMissing}) {
    for (const Scalar& number : numbers_in(attrs, key)) {
      if (!std::isnan(number.as<double>())) return Markers::Numbers;
      found = Markers::OnlyNan;
    }
  }
  return found;
}

/// xarray goes by the types of the scale and the offset, of which JSON has only 64-bit ones.
DType decoded_dtype(const CfDecoding& decoding, Markers markers, DType x,
                    const AttrTypes& attr_types) {
  if (!decoding.scale && !decoding.offset) {
    if (markers != Markers::Numbers || x.is_float()) return x;
    return x.itemsize() <= 2 ? float32 : float64;
  }
  // xarray counts on its masking step to have widened the values, and a NaN marker skips that.
  if (x.is_float() && markers == Markers::OnlyNan) return x;
  const AttrTypes in_float32 = cf_packing_types(attr_types);
  if (in_float32.contains(kScale) && !decoding.offset) return float32;
  if (in_float32.contains(kScale) && in_float32.contains(kOffset)) {
    return x.is_integer() && x.itemsize() == 4 ? float64 : float32;
  }
  const bool integers = !decoding.offset && decoding.scale->dtype() == int64 && !x.is_float();
  return integers && markers != Markers::Numbers ? int64 : float64;
}

/// Rounds at each step, as the values do, so that a value on a bound stays on it.
Json decoded_bound(Scalar bound, const CfDecoding& decoding, DType stored) {
  const std::optional<Scalar> as_stored = exactly_as(bound, stored);
  if (as_stored) bound = as_stored->cast(decoding.reinterpret_as.value_or(stored));
  const auto rounded = [&](double x) {
    return decoding.dtype.is_float() ? Scalar(x).cast(decoding.dtype).as<double>() : x;
  };
  double value = rounded(bound.as<double>());
  if (decoding.scale) value = rounded(value * decoding.scale->as<double>());
  if (decoding.offset) value = rounded(value + decoding.offset->as<double>());
  return value;
}

/// CF states the valid range in stored values. By that, netCDF would mask the decoded ones.
void decode_valid_range(Json& attrs, const CfDecoding& decoding, DType stored) {
  if (!decoding.scale && !decoding.offset && !decoding.reinterpret_as) return;
  const bool flips = decoding.scale && decoding.scale->as<double>() < 0;
  // Against the conventions, some files give packed integers a range of decoded floats.
  const auto is_stored = [&](const Json& item) {
    return stored.is_float() ? item.is_number() : item.is_number_integer();
  };
  constexpr std::array kKeys = {"valid_min", "valid_range", "valid_max"};
  Json bounds = Json::object();
  for (std::size_t i = 0; i < kKeys.size(); ++i) {
    const auto found = attrs.find(kKeys.at(i));
    if (found == attrs.end() || !std::all_of(found->begin(), found->end(), is_stored)) continue;
    Json& value = bounds[kKeys.at(flips ? kKeys.size() - 1 - i : i)] = *found;
    for (Json& item : value) item = decoded_bound(json_number(item).value_or(0), decoding, stored);
    if (flips && value.is_array()) std::reverse(value.begin(), value.end());
    if (flips) attrs.erase(found);
  }
  attrs.update(bounds);
}

/// Such as "degrees_north", "degree_N" or "degreesE", in any case and also with a space.
bool is_degrees_on_the_globe(const std::string& units) {
  constexpr auto kDirections =
      std::to_array<std::string_view>({"n", "north", "e", "east", "w", "west", "south"});
  std::string letters = lowered(units);
  std::erase_if(letters, [](char letter) { return letter == '_' || letter == ' '; });
  return std::ranges::any_of(kDirections, [&](std::string_view direction) {
    return letters == std::string("degree").append(direction) ||
           letters == std::string("degrees").append(direction);
  });
}

}  // namespace

Scalar CfDecoding::gap() const {
  if (dtype.is_float()) return Scalar(std::numeric_limits<double>::quiet_NaN()).cast(dtype);
  return Scalar(missing.empty() ? 0 : kNotATime).cast(dtype);
}

std::optional<CfDecoding> cf_decoding(const Attrs& attrs, DType stored) {
  if (!stored.is_real()) return std::nullopt;
  Json object = parse_json(attrs.json);
  if (implies_default_fill(attrs, stored)) object[kFill] = kDefaultFloatFill;
  CfDecoding decoding;
  decoding.scale = one_number(object, kScale);
  decoding.offset = one_number(object, kOffset);
  decoding.reinterpret_as = other_signedness(object, stored);
  const DType x = decoding.reinterpret_as.value_or(stored);
  const Markers markers = stored.is_bool() ? Markers::None : markers_in(object);
  for (const Scalar& marker : stored_markers(object, stored))
    decoding.missing.push_back(marker.cast(x));
  decoding.dtype = decoded_dtype(decoding, markers, x, attrs.types);
  const bool stays_whole = x.is_integer() && x.itemsize() == 8 && markers == Markers::Numbers &&
                           !decoding.scale && !decoding.offset &&
                           counts_fine_steps(text_attribute(object, "units"));
  if (stays_whole) decoding.dtype = int64;
  if (decoding.dtype == stored && decoding.missing.empty() && !decoding.scale && !decoding.offset) {
    return std::nullopt;
  }
  if (decoding.scale) decoding.scale = decoding.scale->cast(decoding.dtype);
  if (decoding.offset) decoding.offset = decoding.offset->cast(decoding.dtype);
  for (const char* key : kPacking) object.erase(key);
  if (stays_whole) object[kFill] = kNotATime;
  decode_valid_range(object, decoding, stored);
  decoding.remaining_attrs = attrs.replaced_by({dump_json(object)});
  if (!stays_whole) decoding.remaining_attrs.types.erase(kFill);
  return decoding;
}

bool cf_same_packing(const std::string& attrs, const std::string& other) {
  if (attrs == other) return true;
  const Json first = parse_json(attrs);
  const Json second = parse_json(other);
  // As text, so that NaN equals NaN.
  return std::ranges::all_of(kPacking, [&](const char* key) {
    return dump_json(first.value(key, Json())) == dump_json(second.value(key, Json()));
  });
}

std::string with_cf_numbers(const std::string& attrs) {
  Json object = parse_json(attrs);
  for (const char* key :
       {kFill, kMissing, "valid_min", "valid_max", "valid_range", "actual_range"}) {
    if (!object.contains(key)) continue;
    // Iterating over a single value gives that value.
    for (Json& item : object[key]) {
      if (!item.is_string()) continue;
      const auto number =
          std::string_view(key) == kFill ? read_fill_attribute(item) : json_number(item);
      if (number) item = number->as<double>();
    }
  }
  return dump_json(object);
}

AttrTypes cf_packing_types(const AttrTypes& types) {
  AttrTypes needed;
  for (const char* key : {kScale, kOffset}) {
    if (types.contains(key) && types.at(key) == float32) needed[key] = float32;
  }
  return needed;
}

std::string cf_text(const std::string& attrs, const char* key) {
  return text_attribute(parse_json(attrs), key);
}

std::vector<std::string> cf_coordinate_names(const std::string& attrs) {
  const Json object = parse_json(attrs);
  std::vector<std::string> names;
  for (const char* key : {"coordinates", "bounds", "climatology"}) {
    std::istringstream words(text_attribute(object, key));
    for (std::string name; words >> name;) names.push_back(name);
  }
  return names;
}

bool cf_has_coordinate_units(const std::string& attrs) {
  constexpr auto kStandardNames = std::to_array<std::string_view>(
      {"latitude", "longitude", "grid_latitude", "grid_longitude", "projection_x_coordinate",
       "projection_y_coordinate", "time"});
  const Json object = parse_json(attrs);
  const std::string units = text_attribute(object, "units");
  return units.find(" since ") != std::string::npos || is_degrees_on_the_globe(units) ||
         std::ranges::count(kStandardNames, text_attribute(object, "standard_name")) != 0;
}

}  // namespace chunkwise::internal
