#include "format/netcdf/writing/attributes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "base/fail.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/netcdf/conventions.hpp"
#include "format/netcdf/hdf5/types.hpp"
#include "format/netcdf/writing/names.hpp"

namespace chunkwise::internal::hdf5 {

namespace {

constexpr auto kOfTheVariablesType =
    std::to_array<std::string_view>({"missing_value", "valid_range", "valid_min", "valid_max",
                                     "actual_range", "flag_values", "flag_masks"});
/// What another format or library noted for itself, and which would be untrue here.
constexpr auto kDropped = std::to_array<std::string_view>({kProvenance, "_ARRAY_DIMENSIONS"});

Id list_space(std::size_t count) {
  return count == 0 ? Id(H5Screate(H5S_NULL)) : make_space({static_cast<std::int64_t>(count)});
}

/// Empty unless `dtype` holds each of the values exactly.
std::optional<Bytes> numbers_as(const Json& values, DType dtype) {
  Bytes bytes;
  for (const Json& item : values) {
    std::optional<Scalar> number = item.is_boolean() ? item.get<bool>() : json_number(item);
    if (!number || item.is_string() || (item.is_number_float() && !dtype.is_float())) return {};
    const bool is_nan = std::isnan(number->as<double>());
    number = is_nan ? number->cast(dtype) : exactly_as(*number, dtype);
    if (!number) return {};
    const auto* first = static_cast<const std::byte*>(number->bytes());
    bytes.insert(bytes.end(), first, first + dtype.itemsize());
  }
  return bytes;
}

void write_strings(hid_t object, const std::string& name, const Json& list) {
  std::vector<const char*> texts;
  for (const Json& item : list) texts.push_back(item.get_ref<const std::string&>().c_str());
  write_raw_attribute(object, name, type_for(string_), list_space(texts.size()),
                      static_cast<const void*>(texts.data()));
}

void write_fill_value(hid_t object, const Json& attrs, DType dtype) {
  const Scalar fill = netcdf_fill_value(attrs, dtype);
  if (dtype == string_) return write_strings(object, "_FillValue", Json::array({fill.to_string()}));
  // netCDF takes it only in the variable's own type.
  write_raw_attribute(object, "_FillValue", type_for(dtype),
                      dtype.is_text() ? make_space({}) : list_space(1), fill.bytes());
}

void write_value(hid_t object, const std::string& name, const Json& value,
                 std::vector<DType> candidates) {
  const Json list = value.is_array() ? value : Json::array({value});
  for (const Json& item : list) {
    if (item.is_string() && item.get_ref<const std::string&>().find('\0') != std::string::npos) {
      fail<ValueError>("the attribute {} holds a NUL, at which netCDF's text ends", name);
    }
  }
  if (value.is_string()) return write_text_attribute(object, name, value.get<std::string>());
  const auto all = [&](auto test) {
    return !list.empty() && std::all_of(list.begin(), list.end(), std::mem_fn(test));
  };
  if (all(&Json::is_string)) return write_strings(object, name, list);
  if (all(&Json::is_boolean)) candidates = {int8};
  candidates.insert(candidates.end(), {int32, int64, uint64, float64});
  for (const DType dtype : candidates) {
    if (!dtype.is_integer() && dtype != float32 && dtype != float64) continue;
    if (const std::optional<Bytes> bytes = numbers_as(list, dtype)) {
      return write_raw_attribute(object, name, type_for(dtype), list_space(list.size()),
                                 bytes->data());
    }
  }
  write_text_attribute(object, name, dump_json(value));
}

}  // namespace

void write_attributes(hid_t object, const TypedAttributes& attributes,
                      std::optional<DType> variable) {
  for (const auto& [name, value] : attributes.values.items()) {
    if (std::ranges::count(kDropped, name) != 0) continue;
    check_netcdf_name(name, "an attribute");
    if (std::ranges::count(kBookkeepingAttributes, name) != 0 ||
        (variable && (name == "CLASS" || name == "NAME"))) {
      fail<ValueError>("the attribute name {} is reserved by netCDF", name);
    }
    if (variable && name == "_FillValue") {
      if (!variable->is_complex()) write_fill_value(object, attributes.values, *variable);
      continue;
    }
    std::vector<DType> candidates;
    if (attributes.types.contains(name)) candidates.push_back(attributes.types.at(name));
    if (variable && std::ranges::count(kOfTheVariablesType, name) != 0) {
      candidates.push_back(*variable);
    }
    write_value(object, name, value, candidates);
  }
}

void write_text_attribute(hid_t object, const std::string& name, const std::string& text) {
  const Id type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, std::max<std::size_t>(text.size(), 1)));
  // netCDF takes any bytes for UTF-8, but h5py goes by the type.
  if (std::ranges::any_of(text, [](unsigned char letter) { return letter > 127; })) {
    check(H5Tset_cset(type, H5T_CSET_UTF8));
  }
  write_raw_attribute(object, name, type, make_space({}), text.c_str());
}

void write_raw_attribute(hid_t object, const std::string& name, hid_t type, hid_t space,
                         const void* values) {
  const Id attribute(H5Acreate2(object, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT));
  if (values != nullptr) check(H5Awrite(attribute, type, values));
}

}  // namespace chunkwise::internal::hdf5
