#include "format/zarr/metadata/multiscales.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "format/conventions/fill_attribute.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "format/zarr/metadata/metadata.hpp"
#include "format/zarr/metadata/ome.hpp"

namespace chunkwise::internal {

namespace {

constexpr const char* kLabels = "labels";
constexpr const char* kTransformations = "coordinateTransformations";

std::string text_in(const Json& object, const char* key) {
  const Json& value = member_of(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

/// Applies the transformations that `owner` lists to the level.
void transform(OmeLevel& level, const Json& owner) {
  const auto number = [](const Json& list, std::size_t axis, double usual) {
    return list.is_array() && axis < list.size() && list[axis].is_number()
               ? list[axis].get<double>()
               : usual;
  };
  // Iterating over null gives nothing.
  for (const Json& step : member_of(owner, kTransformations)) {
    for (std::size_t axis = 0; axis < level.scale.size(); ++axis) {
      const double factor = number(member_of(step, "scale"), axis, 1);
      level.scale[axis] *= factor;
      level.translation[axis] *= factor;
      level.translation[axis] += number(member_of(step, "translation"), axis, 0);
    }
  }
}

Multiscales multiscales_of(const Json& image) {
  Multiscales multiscales;
  for (const Json& axis : member_of(image, "axes")) {
    multiscales.axes.push_back(
        {text_in(axis, "name"), text_in(axis, "type"), text_in(axis, "unit")});
  }
  const std::size_t rank = multiscales.axes.size();
  for (const Json& dataset : member_of(image, "datasets")) {
    OmeLevel level{std::vector<double>(rank, 1), std::vector<double>(rank, 0)};
    transform(level, dataset);
    transform(level, image);
    multiscales.levels.push_back(std::move(level));
  }
  return multiscales;
}

}  // namespace

Json ome_attribute(const Multiscales& multiscales, const std::string& method) {
  Json image = Json::object();
  for (const OmeAxis& axis : multiscales.axes) {
    image["axes"].push_back({{"name", axis.name}, {"type", axis.type}});
    if (!axis.unit.empty()) image["axes"].back()["unit"] = axis.unit;
  }
  for (const OmeLevel& level : multiscales.levels) {
    Json dataset = {{"path", std::to_string(image["datasets"].size())}};
    dataset[kTransformations].push_back({{"type", "scale"}, {"scale", level.scale}});
    dataset[kTransformations].push_back(
        {{"type", "translation"}, {"translation", level.translation}});
    image["datasets"].push_back(std::move(dataset));
  }
  image["type"] = method;
  return {{"version", "0.5"}, {"multiscales", Json::array({image})}};
}

std::optional<OmeImage> image_labelled_by(const Location& place) {
  if (last_part(parent_key(place.key)) != kLabels) return std::nullopt;
  const Location group = place.parent().parent();
  const std::optional<Json> document = read_document(group);
  const Json images = document ? ome_images_in(*document) : Json();
  if (images.empty() || !member_of(images[0], "datasets").is_array()) return std::nullopt;
  OmeImage image{multiscales_of(images[0]), {}};
  const std::string path =
      image.multiscales.levels.empty() ? "" : text_in(images[0]["datasets"][0], "path");
  const std::optional<Json> first = is_key(path) ? read_document(group.child(path)) : std::nullopt;
  if (!first || is_group(*first)) return std::nullopt;
  image.shape = coords_member(*first, "shape", 0);
  if (image.shape.size() != std::ssize(image.multiscales.axes)) return std::nullopt;
  return image;
}

void list_labels(const Location& place) {
  const std::string name = last_part(place.key);
  edit_document(place.parent(), [&](Json& document) {
    Json attrs = parse_json(attrs_of(document));
    if (!is_v2(document) && !member_of(attrs, "ome").is_object())
      attrs["ome"] = {{"version", "0.5"}};
    Json& names = (is_v2(document) ? attrs : attrs["ome"])[kLabels];
    if (!names.is_array()) names = Json::array();
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
    set_attrs_of(document, dump_json(attrs));
  });
}

}  // namespace chunkwise::internal
