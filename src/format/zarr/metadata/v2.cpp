#include "format/zarr/metadata/v2.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "codec/v2_codecs.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/conventions/markers.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "format/zarr/metadata/elements.hpp"
#include "format/zarr/metadata/nczarr.hpp"
#include "format/zarr/metadata/ome.hpp"

namespace chunkwise::internal {

namespace {

constexpr const char* kDims = "_ARRAY_DIMENSIONS";

DType dtype_of(const Json& document) {
  const DType dtype = v2_type(document).dtype;
  // Old versions of netCDF call its char so, and store one byte for each.
  const bool is_old_nczarr = is_nczarr(document) && !document["attributes"].contains(kNczarrArray);
  return is_old_nczarr && dtype == DType::unicode(1) ? DType::bytes(1) : dtype;
}

bool is_zero(const Scalar& value) { return value == Scalar::zero(value.dtype()); }
bool is_nan(const Scalar& value) {
  return value.dtype().is_float() && std::isnan(value.as<double>());
}

/// What a fill value of null reads as, in zarr-python too.
Scalar unstated_fill(DType dtype) {
  return dtype.is_time() ? Scalar(kNotATime).cast(dtype) : Scalar::zero(dtype);
}

Json number_json(const Scalar& value) { return fill_value_json(value, false); }

bool same_number(const Scalar& a, const Scalar& b) { return a == b || (is_nan(a) && is_nan(b)); }

std::optional<Scalar> stored_fill(const Json& document) {
  const Json* value = find_member(document, "fill_value");
  if (value == nullptr) return std::nullopt;
  return parse_fill_value(*value, dtype_of(document));
}

bool names_axes(const Json& document) {
  return document["attributes"].contains(kDims) || is_nczarr(document);
}

/// The fill value, if it means "missing". Only xarray decodes that of text or complex numbers.
std::optional<Scalar> missing_fill(const Json& document) {
  if (is_group(document) || !names_axes(document)) return std::nullopt;
  const DType dtype = dtype_of(document);
  bool marks = dtype.is_complex() || (dtype.is_real() && !document.contains(kZeroIsBackground));
  // netCDF gives all text a fill value, which only the attribute makes a marker.
  if (dtype.is_text() && (dtype.kind() != DType::Kind::Bytes || !is_nczarr(document))) {
    marks = document.value("fill_value", Json()).is_string();
  }
  return marks ? stored_fill(document) : std::nullopt;
}

std::optional<Scalar> complex_fill_attribute(const Json& value, DType dtype) {
  const Json parts = value.is_array() ? value : Json::array({value, 0});
  const auto is_number = [](const Json& part) { return json_number(part).has_value(); };
  if (parts.size() != 2 || !std::all_of(parts.begin(), parts.end(), is_number)) return std::nullopt;
  return parse_fill_value(parts, dtype);
}

/// The marker that `_FillValue` names. xarray misreads that attribute of bytes and of complex
/// numbers, and goes by the fill value.
std::optional<Scalar> fill_attribute(const Json& attrs, DType dtype) {
  const Json* value = find_member(attrs, kFill);
  if (value == nullptr) return std::nullopt;
  if (dtype.kind() == DType::Kind::Bytes) return read_bytes_fill_attribute(*value, dtype);
  if (dtype.is_complex()) return complex_fill_attribute(*value, dtype);
  const std::optional<Scalar> number = read_fill_attribute(*value);
  return number && dtype.is_real() ? stored_marker(*number, attrs, dtype) : std::nullopt;
}

/// Null reads as zero, and marks nothing as missing.
std::optional<Scalar> fill_for_named_axes(const ArraySpec& spec, bool starts_empty) {
  const Scalar& fill = spec.geometry.fill_value;
  const std::optional<Scalar> marker = fill_attribute(parse_json(spec.attrs.json), fill.dtype());
  if (marker && (!starts_empty || same_number(*marker, fill))) return marker;
  if (fill.dtype().is_float() && fill.as<double>() == kDefaultFloatFill) return fill;
  if (is_nan(fill) || (starts_empty && fill != unstated_fill(fill.dtype()))) return fill;
  return std::nullopt;
}

}  // namespace

std::string parse_v2_fields(const Json& document, ArrayMetadata& metadata) {
  ArrayGeometry& geometry = metadata.geometry;
  geometry.dtype = dtype_of(document);
  geometry.chunk_shape = coords_member(document, "chunks", 1);
  if (is_nczarr_scalar(document)) geometry.shape = geometry.chunk_shape = {};
  metadata.has_fixed_shape = is_nczarr(document);
  geometry.fill_value = stored_fill(document).value_or(unstated_fill(geometry.dtype));
  metadata.keys = chunk_keys("", string_member(document, "dimension_separator", "."));
  return codecs_of_v2_fields(document, geometry.shape.size());
}

Json v2_dims(const Json& document) {
  if (is_nczarr(document)) return nczarr_dims(document);
  const Json& names = member_of(document["attributes"], kDims);
  // It is only an attribute, so a wrong one does not keep the values from being read.
  return names.size() == document["shape"].size() && is_list_of_text(names) ? names : Json();
}

Json v2_attrs(const Json& document) {
  Json attrs = is_nczarr(document) ? nczarr_attrs(document) : document["attributes"];
  if (!is_group(document)) attrs.erase(kDims);
  const std::optional<Scalar> fill = missing_fill(document);
  if (!fill) return attrs;
  if (!fill->dtype().is_real()) {
    const bool is_bytes = fill->dtype().kind() == DType::Kind::Bytes;
    attrs.emplace(kFill, is_bytes ? bytes_fill_attribute(fill->to_string()) : number_json(*fill));
    return attrs;
  }
  if (const auto marker = fill_attribute(attrs, fill->dtype());
      marker && !same_number(*marker, *fill) && !is_nan(*marker)) {
    add_missing_value(attrs, number_json(*marker));  // Both mean "missing".
  }
  attrs[kFill] = number_json(*fill);
  return attrs;
}

void set_v2_fields_for(Json& document, const ArraySpec& spec, bool starts_empty) {
  const ArrayGeometry& geometry = spec.geometry;
  document["chunks"] = geometry.block_shape.to_shape();
  Json codecs = parse_json(spec.codec.zarr_json);
  // TensorStore reads no checksum in Zarr v2.
  if (!spec.codec.verbatim && extension_name(codecs.back()) == "crc32c") {
    codecs.erase(codecs.size() - 1);
  }
  set_v2_fields(document, codecs, geometry.dtype);
  document["dimension_separator"] = ".";
  document["attributes"] = Json::object();
  std::optional<Scalar> fill = geometry.fill_value;
  if (geometry.shape.empty() || !std::ranges::all_of(spec.dims, &std::string::empty)) {
    document["attributes"][kDims] = spec.dims;
    fill = fill_for_named_axes(spec, starts_empty);
  }
  document["fill_value"] = fill ? number_json(*fill) : Json();
  set_attrs_of(document, spec.attrs.text());
}

void set_v2_dims(Json& document, const std::vector<std::string>& dims) {
  if (is_nczarr(document)) {
    fail<ValueError>("the dimensions of an NCZarr array are shared; save a copy with dims=");
  }
  if (document["shape"].empty()) return;
  if (std::ranges::all_of(dims, &std::string::empty)) {
    document["attributes"] = v2_attrs(document);
    return;
  }
  const std::optional<Scalar> fill = stored_fill(document);
  if (fill && !is_nan(*fill) && !names_axes(document) && !fill->dtype().is_time() &&
      fill_attribute(document["attributes"], fill->dtype()) != fill) {
    if (!is_zero(*fill)) {
      fail<ValueError>(
          "naming the axes of this Zarr v2 array would make its fill value {} mean \"missing\"; "
          "set the attribute {} to it first, or save a copy with dims=",
          fill->to_string(), kFill);
    }
    document["fill_value"] = nullptr;
  }
  document["attributes"][kDims] = dims;
}

void set_v2_attrs(Json& document, Json attrs) {
  if (!is_group(document)) {
    // An array that another program took from v2 to v3 may still have it.
    if (attrs.contains(kDims) && attrs[kDims] != document["attributes"].value(kDims, Json())) {
      fail<ValueError>("in Zarr v2 the attribute {} must equal dims; set those instead", kDims);
    }
    const DType dtype = dtype_of(document);
    const auto fill = dtype.is_real() ? missing_fill(document) : std::nullopt;
    const auto marker = dtype.is_real() ? fill_attribute(attrs, dtype) : std::nullopt;
    if (fill && marker && !same_number(*fill, *marker)) {
      fail<ValueError>(
          "the {} of a Zarr v2 array with named axes is its fill value, {}; give another marker "
          "as missing_value",
          kFill, fill->to_string());
    }
    // xarray takes it as it stands: not in base64, and not as the string "NaN".
    if (marker) attrs[kFill] = number_json(*marker);
    if (marker && names_axes(document) && (fill || is_nan(*marker))) attrs.erase(kFill);
    // netCDF goes by the attribute.
    if (fill && is_nczarr(document)) attrs[kFill] = number_json(*fill);
    if (const Json* dims = find_member(document["attributes"], kDims)) attrs[kDims] = *dims;
  }
  if (is_nczarr(document)) {
    set_nczarr_attrs(document, std::move(attrs));
  } else {
    document["attributes"] = std::move(attrs);
  }
}

}  // namespace chunkwise::internal
