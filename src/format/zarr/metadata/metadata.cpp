#include "format/zarr/metadata/metadata.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "codec/coders/rounding.hpp"
#include "format/attributes.hpp"
#include "format/conventions/cf.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/conventions/markers.hpp"
#include "format/zarr/metadata/attribute_notes.hpp"
#include "format/zarr/metadata/codec_signature.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "format/zarr/metadata/elements.hpp"
#include "format/zarr/metadata/nczarr.hpp"
#include "format/zarr/metadata/v2.hpp"

namespace chunkwise::internal {

namespace {

Coords parse_chunk_shape(const Json& grid) {
  if (const std::string name = extension_name(grid); name != "regular") {
    if (name == "rectilinear")
      fail<DataError>("it has a rectilinear grid, and this needs a regular one");
    fail<DataError>("unsupported chunk grid '{}'; 'regular' and 'rectilinear' are supported", name);
  }
  return coords_member(extension_configuration(grid), "chunk_shape", 1);
}

ChunkKeys parse_chunk_keys(const Json& encoding) {
  const std::string name = extension_name(encoding);
  if (name != "default" && name != "v2")
    fail<DataError>("unsupported chunk key encoding '{}'", name);
  return chunk_keys(name == "v2" ? "" : "c", string_member(extension_configuration(encoding),
                                                           "separator", name == "v2" ? "." : "/"));
}

std::vector<std::string> parse_dims(const Json& names, int rank) {
  if (names.is_null()) return {};
  const auto is_name = [](const Json& name) { return name.is_string() || name.is_null(); };
  if (!names.is_array() || std::ssize(names) != rank ||
      !std::all_of(names.begin(), names.end(), is_name)) {
    fail<DataError>("'dimension_names' must list {} names, not {}", rank, excerpt(names));
  }
  std::vector<std::string> dims;
  for (const Json& name : names) dims.push_back(name.is_null() ? "" : name.get<std::string>());
  if (std::ranges::all_of(dims, &std::string::empty)) dims.clear();
  return dims;
}

/// The counterpart of `parse_v2_fields`.
std::string parse_v3_fields(const Json& document, ArrayMetadata& metadata) {
  ArrayGeometry& geometry = metadata.geometry;
  geometry.dtype = parse_data_type(required_member(document, "data_type"));
  geometry.chunk_shape = parse_chunk_shape(required_member(document, "chunk_grid"));
  geometry.fill_value = parse_fill_value(required_member(document, "fill_value"), geometry.dtype);
  if (const Json& list = member_of(document, "storage_transformers"); !list.empty()) {
    fail<DataError>("unsupported storage transformers {}", excerpt(list));
  }
  metadata.keys = parse_chunk_keys(required_member(document, "chunk_key_encoding"));
  return dump_json(required_member(document, "codecs"));
}

/// In v3, xarray stores the `_FillValue` of bytes in base64.
Json shown_fill_attribute(const Json& stored, DType dtype) {
  if (dtype.kind() != DType::Kind::Bytes || !stored.is_string()) return stored;
  const std::optional<std::string> bytes = from_base64(stored.get<std::string>());
  if (!bytes || bytes->size() > dtype.itemsize()) return stored;
  return bytes_fill_attribute(Scalar::from_text(*bytes, dtype).to_string());
}

std::string shown_attrs(const Json& document, DType dtype) {
  const std::string stored = attrs_of(document);
  if (dtype.is_number()) return with_cf_numbers(stored);
  if (is_v2(document) || !member_of(document, "attributes").contains(kFill)) return stored;
  Json attrs = parse_json(stored);
  attrs[kFill] = shown_fill_attribute(attrs[kFill], dtype);
  return dump_json(attrs);
}

AttrTypes attr_types_of(const Json& document) {
  return is_nczarr(document) ? nczarr_attr_types(document)
                             : noted_types(member_of(document, "attributes"));
}

ArrayMetadata parse_fields(const Json& document) {
  if (is_group(document)) fail<DataError>("it is a group now, and no longer an array");
  const bool v2 = is_v2(document);
  ArrayMetadata metadata;
  ArrayGeometry& geometry = metadata.geometry;
  geometry.shape = coords_member(document, "shape", 0);
  const std::string codecs = (v2 ? parse_v2_fields : parse_v3_fields)(document, metadata);
  if (geometry.chunk_shape.size() != geometry.shape.size()) {
    fail<DataError>("chunks of {} do not suit the shape {}", to_string(geometry.chunk_shape),
                    to_string(geometry.shape));
  }
  check_shape(geometry.shape, geometry.dtype);
  check_shape(geometry.chunk_shape, geometry.dtype);
  metadata.encoding = chunk_encoding(codecs, geometry.chunk_shape, geometry.fill_value);
  if (geometry.dtype == string_ && !metadata.encoding.traits.stores_text) {
    fail<DataError>("strings need the codec 'vlen-utf8'");
  }
  geometry.block_shape = metadata.encoding.block_shape;
  metadata.dims = parse_dims(v2 ? v2_dims(document) : document.value("dimension_names", Json()),
                             geometry.shape.size());
  metadata.attrs = {shown_attrs(document, geometry.dtype), attr_types_of(document)};
  imply_default_fill(metadata.attrs.types, geometry.fill_value, false);
  metadata.signature = fmt::format("{} {} {} {} {}", geometry.dtype.name(), codec_signature(codecs),
                                   metadata.keys.key(geometry.chunk_shape),
                                   geometry.fill_value.to_string(), metadata.keys.prefix);
  Json bare = Json::object();
  for (auto field = document.begin(); field != document.end(); ++field) {
    if (field.key() != "attributes") bare[field.key()] = field.value();
  }
  metadata.bare_document = dump_json(bare);
  return metadata;
}

std::string stored_codecs(const ArraySpec& spec) {
  const ArrayGeometry& geometry = spec.geometry;
  const std::string& codecs = spec.codec.zarr_json;
  const bool as_given = spec.codec.verbatim && (geometry.chunk_shape == geometry.block_shape ||
                                                sharded_block_shape(codecs, geometry.shape.size()));
  // A scalar is one block for ever, so an index would add nothing.
  return as_given || geometry.shape.empty() ? codecs : sharded_json(codecs, geometry.block_shape);
}

/// xarray refuses a whole v3 dataset in which strings have a _FillValue, or floats a plain one.
void respell_new_fill_attribute(Json& attrs, const Json& document) {
  if (!attrs.contains(kFill)) return;
  const DType dtype = parse_data_type(required_member(document, "data_type"));
  Json& fill = attrs[kFill];
  const Json& old = member_of(member_of(document, "attributes"), kFill);
  if (!old.is_null() && (fill == old || fill == shown_fill_attribute(old, dtype))) {
    fill = old;
  } else if (dtype.is_text()) {
    demote_fill_attribute(attrs);
  } else if (is_inexact(dtype)) {
    if (dtype.is_complex() && fill.is_number()) fill = Json::array({fill, 0});
    // Iterating over a single value gives that value, and a complex number is a pair.
    for (Json& part : fill) {
      if (const std::optional<Scalar> number = read_fill_attribute(part)) {
        part = base64_fill_attribute(number->cast(part_type(dtype)).as<double>());
      }
    }
  }
}

}  // namespace

std::string ChunkKeys::key(const Coords& chunk) const {
  std::string text = prefix;
  for (const std::int64_t position : chunk) {
    if (!text.empty()) text += separator;
    text += std::to_string(position);
  }
  return text.empty() ? "0" : text;
}

ChunkKeys chunk_keys(std::string prefix, const std::string& separator) {
  if (separator != "." && separator != "/") {
    fail<DataError>("the chunk key separator must be '.' or '/', not '{}'", separator);
  }
  return {std::move(prefix), separator.front()};
}

ArrayMetadata parse_array_document(const Json& document) {
  try {
    return parse_fields(document);
  } catch (const Error& error) {
    throw DataError(error.what());
  }
}

Dialect dialect_of(const Json& document) {
  if (is_nczarr(document)) return Dialect::Nczarr;
  return is_v2(document) ? Dialect::Zarr2 : Dialect::Zarr3;
}

std::string attrs_of(const Json& document) {
  if (is_v2(document)) return dump_json(without_notes(v2_attrs(document)));
  const Json* attrs = find_member(document, "attributes");
  return attrs != nullptr ? dump_json(without_notes(*attrs)) : "{}";
}

void set_attrs_of(Json& document, const std::string& attrs) {
  const Attrs given =
      Attrs{attrs_of(document), attr_types_of(document)}.replaced_by(Attrs::parse(attrs));
  // What another program has read of a node's attributes includes the notes.
  Json object = with_notes(without_notes(parse_json(given.json)), given.types, dialect_of(document),
                           !is_group(document));
  if (is_v2(document)) {
    set_v2_attrs(document, std::move(object));
    if (is_nczarr(document)) set_nczarr_attr_types(document, given.types);
  } else {
    if (!is_group(document)) respell_new_fill_attribute(object, document);
    document["attributes"] = std::move(object);
  }
}

Json group_document(const std::string& attrs, Dialect dialect) {
  Json document = {{"zarr_format", dialect == Dialect::Zarr3 ? 3 : 2},
                   {"node_type", "group"},
                   {"attributes", Json::object()}};
  if (dialect == Dialect::Nczarr) make_nczarr(document);
  set_attrs_of(document, attrs);
  return document;
}

Json array_document(const ArraySpec& spec, Dialect dialect, bool starts_empty) {
  const ArrayGeometry& geometry = spec.geometry;
  const CodecTraits traits = codec_traits(spec.codec.zarr_json);
  if (geometry.dtype == string_ && !traits.stores_text) {
    fail<ValueError>("the codec {} cannot store strings of any length; use one such as 'zstd'",
                     spec.codec.name);
  }
  if (traits.is_lossy) refuse_markers(spec.codec.name, spec.attrs.json, geometry.dtype);
  Json document = {{"zarr_format", dialect == Dialect::Zarr3 ? 3 : 2}, {"node_type", "array"}};
  set_shape_of(document, geometry.shape);
  if (dialect == Dialect::Nczarr) {
    set_v2_fields_for(document, nczarr_spec(spec), starts_empty);
    make_nczarr(document);
    set_attrs_of(document, spec.attrs.text());
    return document;
  }
  if (dialect == Dialect::Zarr2) {
    set_v2_fields_for(document, spec, starts_empty);
    return document;
  }
  document["data_type"] = data_type_json(geometry.dtype);
  document["chunk_grid"]["name"] = "regular";
  document["chunk_grid"]["configuration"]["chunk_shape"] = geometry.chunk_shape.to_shape();
  document["chunk_key_encoding"]["name"] = "default";
  document["chunk_key_encoding"]["configuration"]["separator"] = "/";
  document["fill_value"] = fill_value_json(geometry.fill_value, true);
  document["codecs"] = parse_json(stored_codecs(spec));
  set_dims_of(document, spec.dims);
  set_attrs_of(document, spec.attrs.text());
  return document;
}

void set_dims_of(Json& document, const std::vector<std::string>& dims) {
  const std::size_t rank = required_member(document, "shape").size();
  if (!dims.empty() && dims.size() != rank) {
    fail<ValueError>("{} dimension names were given for {} axes", dims.size(), rank);
  }
  if (is_v2(document)) {
    set_v2_dims(document, dims);
    return;
  }
  if (std::ranges::all_of(dims, &std::string::empty)) {
    document.erase("dimension_names");
    return;
  }
  Json& names = document["dimension_names"] = Json::array();
  for (const std::string& name : dims) names.push_back(name.empty() ? Json() : Json(name));
}

void set_shape_of(Json& document, const Coords& shape) { document["shape"] = shape.to_shape(); }

}  // namespace chunkwise::internal
