#include "format/zarr/metadata/ome.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "chunkwise/error.hpp"
#include "format/attributes.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/remote_finding.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "store/store.hpp"

namespace chunkwise::internal {

namespace {

constexpr const char* kNamespace = "ome";
constexpr const char* kVersion = "version";
constexpr const char* kMultiscales = "multiscales";
constexpr const char* kCollection = "bioformats2raw.layout";
/// In 0.4 each of these objects states the version. In 0.5 only the namespace does.
constexpr std::array kVersioned = {kMultiscales, "omero", "image-label", "plate", "well"};
constexpr std::array kUnversioned = {"labels", "series", kCollection};

const Json& first_of(const Json& list) { return list.is_array() && !list.empty() ? list[0] : list; }

template <class Visit>
void for_each_versioned(Json& metadata, Visit visit) {
  for (const char* key : kVersioned) {
    if (!metadata.contains(key)) continue;
    Json& value = metadata[key];
    if (value.is_object()) visit(value);
    if (!value.is_array()) continue;
    for (Json& item : value) {
      if (item.is_object()) visit(item);
    }
  }
}

void to_version_5(Json& attrs) {
  Json metadata = {{kVersion, "0.5"}};
  const auto move = [&](const char* key) {
    if (attrs.contains(key)) metadata[key] = std::move(attrs[key]);
    attrs.erase(key);
  };
  std::ranges::for_each(kVersioned, move);
  std::ranges::for_each(kUnversioned, move);
  for_each_versioned(metadata, [](Json& object) { object.erase(kVersion); });
  attrs[kNamespace] = std::move(metadata);
}

void to_version_4(Json& attrs) {
  Json metadata = std::move(attrs[kNamespace]);
  attrs.erase(kNamespace);
  metadata.erase(kVersion);
  for_each_versioned(metadata, [](Json& object) { object[kVersion] = "0.4"; });
  attrs.update(metadata);
}

std::vector<std::string> axis_names(const Json& image) {
  std::vector<std::string> names;
  // Iterating over null gives nothing.
  for (const Json& axis : member_of(image, "axes")) {
    const Json& label = axis.is_object() ? member_of(axis, "name") : axis;
    names.push_back(label.is_string() ? label.get<std::string>() : "");
  }
  return names;
}

std::vector<std::string> level_paths(const Json& image) {
  std::vector<std::string> paths;
  for (const Json& dataset : member_of(image, "datasets")) {
    const Json& path = member_of(dataset, "path");
    if (path.is_string()) paths.push_back(path.get<std::string>());
  }
  return paths;
}

/// Version 0.2 has no axes, and before it chunk keys were not nested.
bool has_nested_levels(const Json& image) {
  return !member_of(image, "axes").is_null() || member_of(image, kVersion) == "0.2";
}

/// The names for the axes of a level that has the `document`. Empty if it is to stay as it is.
std::vector<std::string> names_for_level(const Json& document,
                                         const std::vector<std::string>& axes) {
  if (is_group(document) || member_of(document, "shape").size() != axes.size()) return {};
  const Json& own = member_of(document, "dimension_names");
  for (std::size_t axis = 0; own.is_array() && axis < std::min(own.size(), axes.size()); ++axis) {
    const auto is_own = [&](const std::string& name) { return own[axis] == name; };
    if (!is_own(axes[axis]) && std::ranges::any_of(axes, is_own)) return {};
  }
  return own == Json(axes) ? std::vector<std::string>() : axes;
}

bool has_named_axes_and_zero_fill(const Json& document) {
  return member_of(document, "fill_value") == 0 &&
         document["attributes"].contains("_ARRAY_DIMENSIONS");
}

/// Null if there are none that can be read. What lies above an array need not be a Zarr group.
Json readable_attrs(const Location& group) {
  try {
    return read_json_file(group, kV2AttrsName).value_or(Json());
  } catch (const IoError& error) {
    if (!is_refusal(error)) throw;
    return nullptr;
  } catch (const DataError&) {
    return nullptr;
  }
}

bool lists_level(const Location& group, const Location& array) {
  const Json attrs = readable_attrs(group);
  // Iterating over null gives nothing.
  for (const Json& image : member_of(attrs, kMultiscales)) {
    for (const std::string& path : level_paths(image)) {
      if (group.child(path).key == array.key) return true;
    }
  }
  return false;
}

}  // namespace

void mark_ome_background(const Location& array, Json& document) {
  if (array.key.empty() || !has_named_axes_and_zero_fill(document)) return;
  // Images that are written through xarray have a group for each level, as in "scale0/image".
  const Location parent = array.parent();
  if (lists_level(parent, array) || (!parent.key.empty() && lists_level(parent.parent(), array))) {
    document[kZeroIsBackground] = true;
  }
}

Json ome_images_in(const Json& document) {
  const Json& attrs = member_of(document, "attributes");
  const Json& images =
      member_of(is_v2(document) ? attrs : member_of(attrs, kNamespace), kMultiscales);
  return is_group(document) && images.is_array() ? images : Json();
}

void name_axes_of_levels(const Location& group, const Json& document) {
  if (is_v2(document)) return;
  for (const Json& image : ome_images_in(document)) {
    const std::vector<std::string> axes = axis_names(image);
    for (const std::string& path : level_paths(image)) {
      const auto level = is_key(path) ? read_document(group.child(path)) : std::nullopt;
      if (!level || is_v2(*level) || names_for_level(*level, axes).empty()) continue;
      edit_document(group.child(path), [&](Json& stored) { set_dims_of(stored, axes); });
    }
  }
}

void OmeTree::place_in(const Json& document, const std::string& name) {
  const Json images = document.is_null() ? Json() : ome_images_in(document);
  for (const Json& image : images) {
    if (!has_nested_levels(image)) continue;
    for (const std::string& path : level_paths(image)) {
      if (!(path + "/").starts_with(name + "/")) continue;
      levels_.emplace(path.substr(std::min(name.size() + 1, path.size())),
                      Level{axis_names(image), false});
    }
  }
  if (!images.empty() && has_nested_levels(images[0]) && name.find('/') == std::string::npos) {
    levels_.emplace("", Level{axis_names(images[0]), false, false});
  }
}

/// The keys are common words, so each counts only with the shape or in the place that OME gives it.
bool OmeTree::is_version_4(const std::string& name, const Json& attrs) const {
  if (attrs.contains(kNamespace)) return false;
  const auto describes = [](const Json& object, const char* list) {
    const Json& version = member_of(object, kVersion);
    return member_of(object, list).is_array() && (version.is_null() || version == "0.4");
  };
  if (attrs.contains(kMultiscales)) return describes(first_of(attrs[kMultiscales]), "axes");
  if (attrs.contains("plate")) return describes(attrs["plate"], "wells");
  if (attrs.contains("well")) return describes(attrs["well"], "images");
  if (attrs.contains(kCollection)) return true;
  const std::string above = parent_key(name);
  return groups_of_version_4_.contains(above) &&
         ((name == join_key(above, "labels") && attrs.contains("labels")) ||
          (name == join_key(above, "OME") && attrs.contains("series")));
}

void OmeTree::note_levels(const std::string& name, const Json& metadata, bool repeats_axes) {
  // Iterating over null gives nothing.
  for (const Json& image : member_of(metadata, kMultiscales)) {
    if (!has_nested_levels(image)) continue;
    for (const std::string& path : level_paths(image)) {
      levels_.emplace(join_key(name, path), Level{axis_names(image), repeats_axes});
    }
  }
}

Json OmeTree::group(const std::string& name, const Attrs& attrs) {
  Json object = parse_json(attrs.json);
  if (member_of(member_of(object, kNamespace), kVersion) == "0.5") {
    note_levels(name, object[kNamespace], true);
    if (dialect_ != Dialect::Zarr3) to_version_4(object);
  } else {
    note_levels(name, object, false);
    if (is_version_4(name, object)) {
      groups_of_version_4_.insert(name);
      if (dialect_ == Dialect::Zarr3) to_version_5(object);
    }
  }
  return group_document(Attrs{dump_json(object), attrs.types}.text(), dialect_);
}

Json OmeTree::array(const std::string& name, ArraySpec spec, bool starts_empty) const {
  const auto found = levels_.find(name);
  if (found == levels_.end()) return array_document(spec, dialect_, starts_empty);
  const Level& level = found->second;
  if (dialect_ == Dialect::Zarr3 && std::ssize(level.axes) == spec.geometry.shape.size() &&
      // A transposed level is still right by its own names.
      !std::ranges::is_permutation(spec.dims, level.axes) &&
      (level.is_listed || std::ranges::all_of(spec.dims, &std::string::empty))) {
    spec.dims = level.axes;
  }
  // Named axes would cost a Zarr v2 array its fill value.
  if (dialect_ == Dialect::Zarr2 && level.repeats_axes && spec.dims == level.axes)
    spec.dims.clear();
  Json document = array_document(spec, dialect_, starts_empty);
  if (dialect_ == Dialect::Zarr2) document["dimension_separator"] = "/";
  // The array was given this marker, and a level's fill value cannot say so.
  if (dialect_ == Dialect::Zarr2 && has_named_axes_and_zero_fill(document)) {
    document["attributes"]["_FillValue"] = 0;
  }
  return document;
}

}  // namespace chunkwise::internal
