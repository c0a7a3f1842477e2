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

}  // namespace

std::string text_attribute(const cw::Array& array, const char* name) {
  const Json attrs = parse_attrs(array.attrs());
  const auto found = attrs.find(name);
  return found != attrs.end() && found->is_string() ? found->get<std::string>() : "";
}

Coordinates::Coordinates(const std::string& path, const cw::Array& array, cw::OpenOptions options)
    : shape_(array.shape()), dims_(array.dims()), options_(std::move(options)) {
  const bool is_web = path.starts_with("http://") || path.starts_with("https://");
  folder_ = path.substr(0, is_web ? path.find_first_of("?#") : path.size());
  query_ = path.substr(folder_.size());
  folder_.erase(folder_.find_last_not_of('/') + 1);
  name_ = folder_.substr(folder_.rfind('/') + 1);
  folder_.resize(folder_.size() - name_.size());
  dims_.resize(shape_.size());
}

std::optional<cw::Array> Coordinates::find(std::size_t number) const {
  const std::string& name = dims_[number];
  if (name.empty() || name.find('/') != std::string::npos) return {};
  try {
    const cw::Array found =
        cw::open_group((folder_.empty() ? "." : folder_) + query_, options_).array(name);
    const bool fits = found.shape() == cw::Shape{shape_[number]} && found.dims() == cw::Dims{name};
    if (fits && (found.dtype().is_real() || found.dtype().is_datetime())) return found;
  } catch (const cw::Error&) {  // NOLINT(bugprone-empty-catch): most arrays have no coordinates
  }
  return {};
}

Axis Coordinates::axis(std::size_t number, const cw::Slice& slice, std::int64_t factor) const {
  const std::string& name = dims_[number];
  if (const auto coordinate = find(number)) {
    Axis found = read_axis(name, (*coordinate)[{slice}], factor);
    if (can_be_drawn(found)) return found;
  }
  return {.label = name.empty() ? fmt::format("axis {}", number) : name + " index",
          .positions = averaged(cw::arange(shape_[number])[{slice}], factor)};
}

std::string Coordinates::describe(std::size_t number, const cw::Slice& one_position) const {
  const Axis found = axis(number, one_position, 1);
  return found.label + " = " + format_position(found.positions[0], found.scale);
}

}  // namespace cli
