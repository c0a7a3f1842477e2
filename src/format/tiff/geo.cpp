#include "format/tiff/geo.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/parsing.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/tiff/image.hpp"
#include "format/tiff/xml.hpp"

namespace chunkwise::internal::tiff {

namespace {

constexpr int kPixelScaleTag = 33550;
constexpr int kTiePointsTag = 33922;
constexpr int kMatrixTag = 34264;
constexpr int kKeysTag = 34735;
constexpr int kKeyNumbersTag = 34736;
constexpr int kKeyTextsTag = 34737;
constexpr int kGdalMetadataTag = 42112;
constexpr int kNoDataTag = 42113;

constexpr const char* kModelKey = "1024";
constexpr const char* kRasterKey = "1025";
constexpr const char* kGeographicKey = "2048";
constexpr const char* kProjectedKey = "3072";
constexpr int kGeographicModel = 2;
constexpr int kPixelIsPoint = 2;
constexpr int kUserDefined = 32767;

/// The GeoKeys, by their numbers.
Json keys_of(const Directory& directory) {
  const std::vector<std::uint64_t> table = directory.integers(kKeysTag);
  const std::vector<double> numbers = directory.reals(kKeyNumbersTag);
  const std::string texts = directory.text(kKeyTextsTag);
  Json keys = Json::object();
  // After a header of four numbers, each key has four. Far fewer than 256 keys are defined.
  for (std::size_t at = 4; at + 4 <= table.size() && at <= 1024; at += 4) {
    const std::string key = std::to_string(table[at]);
    const std::uint64_t tag = table[at + 1];
    const std::uint64_t count = table[at + 2];
    const std::uint64_t value = table[at + 3];
    if (tag == 0) {
      keys[key] = value;
    } else if (tag == kKeyNumbersTag && value < numbers.size() && count <= numbers.size() - value) {
      for (const double number : std::span(numbers).subspan(value, count)) {
        if (!keys[key].is_array()) keys[key] = Json::array();
        keys[key].push_back(number);
      }
    } else if (tag == kKeyTextsTag && value < texts.size()) {
      // The offsets count bytes, so a text could be cut within a character.
      std::string text(trimmed(std::string_view(texts).substr(value, count), "|"));
      std::erase_if(text, [](unsigned char letter) { return letter >= 0x80; });
      keys[key] = text;
    }
  }
  return keys;
}

std::optional<Transform> transform_of(const Directory& directory, const Json& keys) {
  const std::vector<double> scale = directory.reals(kPixelScaleTag);
  const std::vector<double> tie = directory.reals(kTiePointsTag);
  const std::vector<double> matrix = directory.reals(kMatrixTag);
  Transform t{};
  if (scale.size() >= 2 && scale[0] != 0 && scale[1] != 0 && tie.size() >= 6) {
    // As GDAL does, this takes north to be up whatever the sign of the scale.
    const double down = -std::abs(scale[1]);
    t = {scale[0], 0, tie[3] - tie[0] * scale[0], 0, down, tie[4] - tie[1] * down};
  } else if (matrix.size() == 16) {
    t = {matrix[0], matrix[1], matrix[3], matrix[4], matrix[5], matrix[7]};
  } else {
    return std::nullopt;
  }
  if (member_of(keys, kRasterKey) == kPixelIsPoint) {
    t[2] -= (t[0] + t[1]) / 2;
    t[5] -= (t[3] + t[4]) / 2;
  }
  return t;
}

/// A projection that EPSG has no code for is kept as the keys that define it.
void add_projection(Json& attrs, const Json& keys) {
  const bool is_geographic = member_of(keys, kModelKey) == kGeographicModel;
  const Json& code = member_of(keys, is_geographic ? kGeographicKey : kProjectedKey);
  if (code.is_number() && code != 0 && code != kUserDefined) {
    attrs["crs"] = "EPSG:" + code.dump();
  } else if (!keys.empty()) {
    attrs["geo_keys"] = keys;
  }
}

/// Empty unless the text is a value of `dtype`. Floats are rounded, as they were when written.
std::optional<Scalar> no_data_value(std::string_view text, DType dtype) {
  const std::optional<double> real = parse_number<double>(text);
  if (!real || !dtype.is_real() || dtype.is_bool()) return std::nullopt;
  if (dtype.is_float()) return Scalar(*real).cast(dtype);
  if (const auto whole = parse_number<std::int64_t>(text)) return exactly_as(*whole, dtype);
  if (const auto whole = parse_number<std::uint64_t>(text)) return exactly_as(*whole, dtype);
  return exactly_as(*real, dtype);
}

/// GDAL escapes an item's text, and then again as part of the document.
std::string text_of(const XmlElement& item) {
  const XmlElement inner = parse_xml("<text>" + item.text + "</text>");
  return inner.name.empty() || !inner.children.empty() ? item.text : inner.text;
}

/// For each band, the text of GDAL's item with that role. Empty if there is none.
std::vector<std::string> of_each_band(const XmlElement& metadata, std::string_view role,
                                      std::int64_t bands) {
  std::vector<std::string> texts(bands);
  for (const XmlElement& item : metadata.children) {
    const auto band = parse_number<std::size_t>(item.attribute("sample"));
    if (band && *band < texts.size() && item.attribute("role") == role)
      texts[*band] = text_of(item);
  }
  return texts;
}

void add_gdal_metadata(Json& attrs, const XmlElement& metadata, std::int64_t bands) {
  if (metadata.children.empty() || bands > UINT16_MAX) return;
  const auto numbers_of = [&](std::string_view role, double usual) {
    std::vector<double> numbers;
    for (const std::string& text : of_each_band(metadata, role, bands)) {
      numbers.push_back(parse_number<double>(text).value_or(usual));
    }
    return numbers;
  };
  const std::vector<double> scales = numbers_of("scale", 1);
  const std::vector<double> offsets = numbers_of("offset", 0);
  // CF has one scale and offset for a whole array.
  if (std::ranges::count(scales, scales[0]) != bands ||
      std::ranges::count(offsets, offsets[0]) != bands) {
    attrs["band_scales"] = scales;
    attrs["band_offsets"] = offsets;
  } else if (scales[0] != 1 || offsets[0] != 0) {
    attrs["scale_factor"] = scales[0];
    attrs["add_offset"] = offsets[0];
  }
  const std::vector<std::string> units = of_each_band(metadata, "unittype", bands);
  if (!units[0].empty() && std::ranges::count(units, units[0]) == bands) attrs["units"] = units[0];
  const std::vector<std::string> names = of_each_band(metadata, "description", bands);
  if (!std::ranges::all_of(names, &std::string::empty)) attrs["band_names"] = names;
  for (const XmlElement& item : metadata.children) {
    if (!item.attribute("sample").empty() || !item.attribute("domain").empty()) continue;
    attrs["metadata"][item.attribute("name")] = text_of(item);
  }
}

}  // namespace

std::string placement_of(const Directory& directory) {
  std::string text = directory.text(kNoDataTag);
  for (const int tag : {kPixelScaleTag, kTiePointsTag, kMatrixTag, kKeysTag, kKeyNumbersTag}) {
    for (const double number : directory.reals(tag)) text += fmt::format(" {}", number);
  }
  const XmlElement metadata = parse_xml(directory.text(kGdalMetadataTag));
  for (const XmlElement& item : metadata.children) {
    const std::string role(item.attribute("role"));
    if (role == "scale" || role == "offset") text += fmt::format(" {} {}", role, item.text);
  }
  return text;
}

void add_georeferencing(Image& image, const Directory& directory) {
  const Encoding& encoding = *image.first_page().encoding;
  if (const auto marker = no_data_value(trimmed(directory.text(kNoDataTag)), encoding.dtype)) {
    image.attrs[kFill] = attribute_of(*marker);
  }
  add_gdal_metadata(image.attrs, parse_xml(directory.text(kGdalMetadataTag)),
                    encoding.shape[kPlanes] * encoding.shape[kSamples]);
  const Json keys = keys_of(directory);
  add_projection(image.attrs, keys);
  image.transform = transform_of(directory, keys);
  if (image.transform) {
    image.attrs["grid_mapping"] = kGridMapping;
    for (Axis& axis : image.axes) {
      if (axis.name == "s") axis.name = "band";
    }
  } else if (directory.count(kTiePointsTag) != 0) {
    image.attrs["tie_points"] = directory.reals(kTiePointsTag);
  }
}

}  // namespace chunkwise::internal::tiff
