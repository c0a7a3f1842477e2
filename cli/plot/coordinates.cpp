#include "coordinates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "../attributes.hpp"
#include "chunkwise/adapters.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/error.hpp"
#include "chunkwise/reductions.hpp"

namespace cli {

namespace {

std::vector<double> averaged(const cw::Array& values, std::int64_t factor) {
  return cw::coarsen(values.astype(cw::float64), {factor}, "mean", "partial").to_vector<double>();
}

Axis read_axis(const std::string& name, const cw::Array& coordinate, std::int64_t factor) {
  Axis axis{.label = name, .positions = {}, .scale = Scale::Dates, .is_index = false};
  if (coordinate.dtype().is_datetime()) {
    const cw::Array seconds = coordinate.astype(cw::DType::datetime(cw::TimeUnit::Second));
    axis.positions = averaged(seconds.astype(cw::int64), factor);
    return axis;
  }
  axis.positions = averaged(coordinate, factor);
  const std::string units = text_attribute(coordinate, "units");
  if (const auto clock = cw::cf_clock(units, text_attribute(coordinate, "calendar"))) {
    for (double& position : axis.positions) position = clock->origin + position * clock->step;
    return axis;
  }
  axis.scale = coordinate.dtype().is_integer() ? Scale::Whole : Scale::Real;
  if (!units.empty()) axis.label += " [" + units + "]";
  return axis;
}

bool can_be_drawn(const Axis& axis) {
  const double limit = axis.scale == Scale::Dates ? 1e15 : 1e300;
  const auto is_within = [&](double position) { return std::abs(position) < limit; };
  const auto end = axis.positions.end();
  return std::ranges::all_of(axis.positions, is_within) &&
         (std::ranges::adjacent_find(axis.positions, std::greater_equal()) == end ||
          std::ranges::adjacent_find(axis.positions, std::less_equal()) == end);
}

struct SplitPath {
  /// The path of the group that holds the array, with the query of a URL.
  std::string group;
  std::string name;
};

SplitPath split_path(const std::string& path) {
  const bool is_web = path.starts_with("http://") || path.starts_with("https://");
  std::string folder = path.substr(0, is_web ? path.find_first_of("?#") : path.size());
  const std::string query = path.substr(folder.size());
  folder.erase(folder.find_last_not_of('/') + 1);
  const std::size_t start = folder.rfind('/') + 1;
  return {(start == 0 ? "." : folder.substr(0, start)) + query, folder.substr(start)};
}

std::optional<cw::Array> find_coordinate(const cw::OpenedArray& stored, const std::string& name,
                                         std::int64_t extent) {
  if (name.empty() || name.find('/') != std::string::npos) return {};
  try {
    const cw::Array found =
        cw::open_group(split_path(stored.path).group, stored.options).array(name);
    const bool fits = found.shape() == cw::Shape{extent} && found.dims() == cw::Dims{name};
    if (fits && (found.dtype().is_real() || found.dtype().is_datetime())) return found;
  } catch (const cw::Error&) {  // NOLINT(bugprone-empty-catch): most arrays have no coordinates
  }
  return {};
}

}  // namespace

std::string text_attribute(const cw::Array& array, const char* name) {
  const Json attrs = parse_attrs(array.attrs());
  const auto found = attrs.find(name);
  return found != attrs.end() && found->is_string() ? found->get<std::string>() : "";
}

std::string array_name(const std::string& path) { return split_path(path).name; }

Axis axis_of(const cw::OpenedArray& stored, std::size_t number, const cw::Slice& slice,
             std::int64_t factor) {
  const cw::Dims dims = stored.array.dims();
  const std::string name = dims.empty() ? "" : dims[number];
  const std::int64_t extent = stored.array.shape()[number];
  if (const auto coordinate = find_coordinate(stored, name, extent)) {
    Axis found = read_axis(name, (*coordinate)[{slice}], factor);
    if (can_be_drawn(found)) return found;
  }
  return {.label = name.empty() ? fmt::format("axis {}", number) : name + " index",
          .positions = averaged(cw::arange(extent)[{slice}], factor)};
}

}  // namespace cli
