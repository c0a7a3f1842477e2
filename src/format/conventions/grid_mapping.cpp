#include "format/conventions/grid_mapping.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string_view>

#include "codec/json.hpp"
#include "format/conventions/cf.hpp"

namespace chunkwise::internal {

namespace {

/// GDAL's `GeoTransform` says where one tile lies, as the coordinates do.
constexpr auto kNoParameters = std::to_array<std::string_view>(
    {"GeoTransform", "comment", "coordinates", "description", "history", "long_name",
     "missing_value", "standard_name", "units"});

/// These spell out as one text what `grid_mapping_name` and its parameters say.
constexpr auto kSummaries = std::to_array<std::string_view>(
    {"crs_wkt", "esri_pe_string", "proj4", "proj4_params", "proj4text", "spatial_ref"});

/// Formats differ in whether one number is a list, and writers in whether it is a float32.
bool same_parameter(const Json& a, const Json& b) {
  const auto as_list = [](const Json& value) {
    return value.is_array() ? value : Json::array({value});
  };
  return std::ranges::equal(as_list(a), as_list(b), [](const Json& x, const Json& y) {
    if (!x.is_number() || !y.is_number()) return x == y;
    return static_cast<float>(x.get<double>()) == static_cast<float>(y.get<double>()) ||
           dump_json(x) == dump_json(y);
  });
}

}  // namespace

std::vector<GridMapping> grid_mappings_in(const std::string& attrs) {
  std::vector<GridMapping> mappings;
  std::string text = cf_text(attrs, "grid_mapping");
  const bool is_long = text.find(':') != std::string::npos;
  for (std::size_t at = text.find(':'); at != std::string::npos; at = text.find(':', at + 2)) {
    text.replace(at, 1, " : ");
  }
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    if (!is_long || (words >> std::ws).peek() == ':') {
      mappings.push_back({word});
    } else if (word != ":" && !mappings.empty()) {
      mappings.back().coordinates.push_back(word);
    }
  }
  return mappings;
}

std::string grid_mapping_text(const std::vector<GridMapping>& mappings) {
  std::string text;
  for (const GridMapping& mapping : mappings) {
    text.append(text.empty() ? "" : " ").append(mapping.name);
    if (!mapping.coordinates.empty()) text += ':';
    for (const std::string& coordinate : mapping.coordinates) text.append(" ").append(coordinate);
  }
  return text;
}

bool describes_projection(const std::string& attrs) {
  const Json object = parse_json(attrs);
  return object.contains("grid_mapping_name") || object.contains("crs_wkt");
}

std::string projection_difference(const std::string& attrs, const std::string& other_attrs) {
  const std::array both{parse_json(attrs), parse_json(other_attrs)};
  const auto in_both = [&](const std::string& key) {
    return both[0].contains(key) && both[1].contains(key);
  };
  for (const Json& object : both) {
    for (auto item = object.begin(); item != object.end(); ++item) {
      const std::string& key = item.key();
      if (key.starts_with('_') || std::ranges::count(kNoParameters, key) != 0) continue;
      const bool agrees =
          in_both(key) ? same_parameter(both[0].at(key), both[1].at(key))
                       : std::ranges::count(kSummaries, key) != 0 && in_both("grid_mapping_name");
      if (!agrees) return key;
    }
  }
  return "";
}

}  // namespace chunkwise::internal
