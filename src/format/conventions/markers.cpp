#include "format/conventions/markers.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "format/conventions/fill_attribute.hpp"

namespace chunkwise::internal {

namespace {

/// NCZarr's metadata has the default to six digits, while its chunks are padded with the exact one.
constexpr double kPrintedDefaultFill = 9.96921e+36;

bool has_default_fill(DType dtype) { return dtype == float32 || dtype == float64; }

}  // namespace

std::vector<Scalar> numbers_in(const Json& attrs, const char* key) {
  std::vector<Scalar> numbers;
  // Iterating over a single value gives that value, and over null nothing.
  for (const Json& item : member_of(attrs, key)) {
    if (const std::optional<Scalar> number = read_fill_attribute(item)) numbers.push_back(*number);
  }
  return numbers;
}

std::optional<DType> other_signedness(const Json& attrs, DType stored) {
  const Json& flag = member_of(attrs, "_Unsigned");
  const bool flips = stored.is_signed() ? flag == "true" || flag == "True" : flag == "false";
  if (!flips || !stored.is_integer()) return std::nullopt;
  return *std::ranges::find_if(kAllDTypes, [&](DType dtype) {
    return dtype.is_integer() && dtype != stored && dtype.itemsize() == stored.itemsize();
  });
}

std::optional<Scalar> stored_marker(const Scalar& number, const Json& attrs, DType stored) {
  if (stored.is_float()) {
    const Scalar value = number.cast(stored);
    const bool vanishes = value.as<double>() == 0 && number.as<double>() != 0;
    return vanishes ? std::nullopt : std::optional(value);
  }
  if (std::optional<Scalar> value = exactly_as(number, stored)) return value;
  const std::optional<DType> other = other_signedness(attrs, stored);
  const std::optional<Scalar> value = other ? exactly_as(number, *other) : std::nullopt;
  return value ? std::optional(value->cast(stored)) : std::nullopt;
}

std::vector<Scalar> stored_markers(const Json& attrs, DType stored) {
  std::vector<Scalar> markers;
  if (stored.is_bool() || !stored.is_real()) return markers;
  const auto add = [&](const Scalar& number) {
    const std::optional<Scalar> value = stored_marker(number, attrs, stored);
    if (value && !std::isnan(value->as<double>()) && std::ranges::count(markers, *value) == 0) {
      markers.push_back(*value);
    }
  };
  for (const char* key : {kFill, kMissing}) {
    for (const Scalar& number : numbers_in(attrs, key)) {
      add(number);
      if (number.as<double>() == kPrintedDefaultFill) add(kDefaultFloatFill);
    }
  }
  return markers;
}

Validity validity_of(const std::string& attrs, DType stored) {
  const Json object = parse_json(attrs);
  Validity validity{.markers = stored_markers(object, stored)};
  const auto bound = [&](const Scalar& number) {
    return (stored.is_float() ? number.cast(stored) : number).as<double>();
  };
  if (const std::vector<Scalar> range = numbers_in(object, "valid_range"); range.size() == 2) {
    validity.least = bound(range.front());
    validity.most = bound(range.back());
    return validity;
  }
  for (const Scalar& number : numbers_in(object, "valid_min")) validity.least = bound(number);
  for (const Scalar& number : numbers_in(object, "valid_max")) validity.most = bound(number);
  return validity;
}

void refuse_markers(const std::string& codec, const std::string& attrs, DType stored) {
  if (!stored_markers(parse_json(attrs), stored).empty()) {
    fail<ValueError>("the codec {} would alter the values that mark missing ones; use keep_bits",
                     codec);
  }
}

void imply_default_fill(AttrTypes& types, const Scalar& fill_value, bool is_netcdf) {
  const DType dtype = fill_value.dtype();
  if (!has_default_fill(dtype)) return;
  if (is_netcdf || fill_value == Scalar(kDefaultFloatFill).cast(dtype)) types.emplace(kFill, dtype);
}

bool implies_default_fill(const Attrs& attrs, DType stored) {
  return has_default_fill(stored) && attrs.types.contains(kFill) &&
         !parse_json(attrs.json).contains(kFill);
}

}  // namespace chunkwise::internal
