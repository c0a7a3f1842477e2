#include "format/zarr/metadata/nczarr.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "codec/type_string.hpp"
#include "codec/v2_codecs.hpp"
#include "format/attributes.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/zarr/metadata/documents.hpp"

namespace chunkwise::internal {

namespace {

constexpr const char* kTypes = "_nczarr_attr";
constexpr const char* kTextType = ">S1";
constexpr const char* kStringType = "|S128";
constexpr const char* kJsonType = "|J0";
constexpr std::string_view kOwnPrefix = "_NCZARR_";
constexpr std::string_view kAnonymous = "_Anonymous_Dim_";

std::string in_capitals(std::string text) {
  for (char& letter : text)
    letter = static_cast<char>(std::toupper(static_cast<std::uint8_t>(letter)));
  return text;
}

bool is_own_attribute(const std::string& name) {
  return in_capitals(name).starts_with(kOwnPrefix) || name == "_NCProperties";
}

Json types_of(const Json& document) {
  const Json* part = nczarr_part(document, kTypes);
  const Json* types = part != nullptr ? find_member(*part, "types") : nullptr;
  return types != nullptr && types->is_object() ? *types : Json::object();
}

/// Whether a value, or each of a list of them, passes the test.
template <class Test>
bool each_item(const Json& value, Test test) {
  if (!value.is_array()) return test(value);
  return !value.empty() && std::all_of(value.begin(), value.end(), test);
}

bool holds_only_values_of(const Json& value, DType dtype) {
  return each_item(value, [&](const Json& item) {
    return item.is_number() && (dtype.is_float() || !item.is_number_float()) &&
           (std::isnan(item.get<double>()) || exactly_as(json_number(item).value_or(0), dtype));
  });
}

std::string new_type(const Json& document, const std::string& name, const Json& value) {
  constexpr std::array kOfTheArraysType = {"_FillValue", "missing_value", "valid_range",
                                           "valid_min",  "valid_max",     "flag_values"};
  if (!value.empty() && is_list_of_text(value)) return kStringType;
  if (!is_group(document) && std::ranges::count(kOfTheArraysType, name) != 0) {
    const DType dtype = v2_type(document).dtype;
    if (dtype.is_text() && dtype.itemsize() > 1 && value.is_string()) return kStringType;
    if (dtype.is_real() && holds_only_values_of(value, dtype)) return type_string({dtype});
  }
  for (const DType dtype : {int32, int64, uint64, float64}) {
    if (holds_only_values_of(value, dtype)) return type_string({dtype});
  }
  // netCDF shows any other JSON as text, and takes its JSON type only on its own attributes.
  return kTextType;
}

/// Null if NCZarr has the dtype itself.
const char* nearest_netcdf_type(DType dtype) {
  if (dtype.is_bool()) return R"(astype("uint8"))";
  if (is_plain(dtype) || dtype.kind() == DType::Kind::Bytes) return nullptr;
  if (dtype.is_text()) return R"(astype("S128"))";
  if (dtype.is_time()) return R"(astype("int64") with units)";
  return dtype.is_complex() ? "its real and imaginary parts" : R"(astype("float32"))";
}

}  // namespace

const Json* nczarr_part(const Json& document, const char* name) {
  for (const Json* object : {&document["attributes"], &document}) {
    for (const std::string& key : {std::string(name), in_capitals(name)}) {
      if (const Json& part = member_of(*object, key); part.is_object()) return &part;
    }
  }
  return nullptr;
}

bool is_nczarr(const Json& document) {
  return is_v2(document) &&
         nczarr_part(document, is_group(document) ? kNczarrGroup : kNczarrArray) != nullptr;
}

bool is_nczarr_scalar(const Json& document) {
  const Json* array = nczarr_part(document, kNczarrArray);
  const Json one = Json::array({1});
  return array != nullptr && document["shape"] == one && document["chunks"] == one &&
         (array->value("scalar", Json()) == 1 || array->value("storage", Json()) == "scalar");
}

void read_nczarr_files(Json& document,
                       const std::function<std::optional<Json>(const char*)>& read_file) {
  const auto read = [&](const char* key, std::initializer_list<const char*> files) {
    for (const char* file : files) {
      if (std::optional<Json> part = read_file(file)) document[key] = std::move(*part);
    }
  };
  if (is_group(document)) {
    read(kNczarrGroup, {".nczgroup"});
  } else {
    read(kNczarrArray, {".nczvar", ".nczarray"});
  }
  if (is_nczarr(document)) read(kTypes, {".nczattr", ".nczattrs"});
}

void check_nczarr_editable(const Json& document) {
  if (!document["attributes"].contains(is_group(document) ? kNczarrGroup : kNczarrArray)) {
    fail<ValueError>(
        "NCZarr metadata from netCDF 4.9.2 or older cannot be changed; convert the dataset first");
  }
}

Json nczarr_dims(const Json& document) {
  const Json& array = *nczarr_part(document, kNczarrArray);
  const Json paths = array.value("dimension_references", array.value("dimrefs", Json()));
  if (paths.empty() || paths.size() != document["shape"].size() || !is_list_of_text(paths) ||
      is_nczarr_scalar(document)) {
    return nullptr;
  }
  Json names = Json::array();
  for (const Json& path : paths) {
    const std::string name = last_part(path.get<std::string>());
    names.push_back(name.starts_with(kAnonymous) ? "" : name);
  }
  return names;
}

Json nczarr_attrs(const Json& document) {
  const Json types = types_of(document);
  Json attrs = Json::object();
  for (const auto& [name, stored] : document["attributes"].items()) {
    if (is_own_attribute(name)) continue;
    Json& value = attrs[name] = stored;
    const Json type = types.value(name, Json());
    if (type != "<f4" && type != "<f8") continue;
    // Iterating over a single value gives that value.
    for (Json& item : value) {
      if (const std::optional<Scalar> number = json_number(item)) {
        item = number->cast(type == "<f4" ? float32 : float64).as<double>();
      }
    }
  }
  return attrs;
}

AttrTypes nczarr_attr_types(const Json& document) {
  AttrTypes found;
  if (!is_nczarr(document)) return found;
  const Json types = types_of(document);
  for (const auto& [name, type] : types.items()) {
    for (const DType dtype : kAllDTypes) {
      // netCDF gives single bytes a byte order too.
      const std::string code = type_string({dtype}).substr(1);
      if (type.is_string() && type.get<std::string>().ends_with(code)) found[name] = dtype;
    }
  }
  return found;
}

void set_nczarr_attr_types(Json& document, const AttrTypes& types) {
  Json& attrs = document["attributes"];
  for (const auto& [name, dtype] : types) {
    // netCDF takes a fill value only in the array's own type.
    if (name == "_FillValue" || !is_plain(dtype) || dtype.is_bool()) continue;
    if (attrs.contains(name) && holds_only_values_of(attrs[name], dtype)) {
      attrs[kTypes]["types"][name] = type_string({dtype});
    }
  }
}

void set_nczarr_attrs(Json& document, Json attrs) {
  check_nczarr_editable(document);
  // netCDF takes a fill value only in the array's own type, and JSON's text is UTF-8.
  if (const Json* fill = find_member(attrs, "_FillValue");
      fill != nullptr && fill->is_array() && each_item(*fill, std::mem_fn(&Json::is_number)) &&
      !is_group(document) && v2_type(document).dtype.is_text()) {
    demote_fill_attribute(attrs);
  }
  const Json old = nczarr_attrs(document);
  const Json old_types = types_of(document);
  Json types = Json::object();
  for (const auto& [name, value] : attrs.items()) {
    if (in_capitals(name).starts_with(kOwnPrefix)) {
      fail<ValueError>("the attribute name {} is reserved by NCZarr", name);
    }
    if (name == "_ARRAY_DIMENSIONS") continue;
    const bool stays = old.contains(name) && dump_json(old[name]) == dump_json(value);
    types[name] =
        stays && old_types.contains(name) ? old_types[name] : Json(new_type(document, name, value));
  }
  for (const auto& [name, value] : document["attributes"].items()) {
    if (!is_own_attribute(name)) continue;
    attrs[name] = value;
    types[name] = value.is_string() ? kTextType : kJsonType;
  }
  types[kTypes] = kJsonType;
  attrs[kTypes] = {{"types", std::move(types)}};
  document["attributes"] = std::move(attrs);
}

ArraySpec nczarr_spec(ArraySpec spec) {
  const Coords& shape = spec.geometry.shape;
  if (const DType dtype = spec.geometry.dtype; const char* other = nearest_netcdf_type(dtype)) {
    fail<ValueError>(R"(netCDF has no {}; save {}, or use format="zarr2")",
                     dtype == string_ ? "strings of unbounded length in NCZarr" : dtype.name(),
                     other);
  }
  if (spec.geometry.dtype.is_text()) {
    // netCDF would take the base64 of a fill value for the text itself, so the attribute must not
    // become one.
    Json attrs = parse_json(spec.attrs.json);
    attrs.erase("_FillValue");
    spec.attrs.json = dump_json(attrs);
  }
  // netCDF refuses a whole dataset in which a scalar has a filter.
  if (shape.empty()) spec.codec.zarr_json = R"(["bytes"])";
  spec.dims.resize(shape.size());
  for (int axis = 0; axis < shape.size(); ++axis) {
    std::string& name = spec.dims[axis];
    if (name.empty()) name = fmt::format("{}{}", kAnonymous, shape[axis]);
    if (name.find('/') != std::string::npos) {
      fail<ValueError>("netCDF allows no '/' in the name of a dimension, as in '{}'", name);
    }
  }
  return spec;
}

void make_nczarr(Json& document) {
  if (is_group(document)) {
    document["attributes"][kNczarrGroup] = {
        {"dimensions", Json::object()}, {"arrays", Json::array()}, {"groups", Json::array()}};
    return;
  }
  document["attributes"][kNczarrArray] = {{"dimension_references", Json::array()},
                                          {"storage", "chunked"}};
  // The byte order tells netCDF's char from a string.
  if (document["dtype"] == "|S1") document["dtype"] = kTextType;
  if (document["shape"].empty()) {
    document["shape"] = document["chunks"] = Json::array({1});
    document["attributes"]["_ARRAY_DIMENSIONS"] = Json::array({"_scalar_"});
    document["attributes"][kNczarrArray]["scalar"] = 1;
  }
}

}  // namespace chunkwise::internal
