#include "coordinates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "../attributes.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/reductions.hpp"

namespace cli {

namespace {

std::vector<double> averaged(const cw::Array& values, std::int64_t factor) {
  return cw::coarsen(values.astype(cw::float64), {factor}, "mean", "partial").to_vector<double>();
}

Axis read_axis(const std::string& name, const cw::Array& coordinate, std::int64_t factor) {
  const cw::CoordinateMeaning meaning = cw::meaning_of_coordinate(name, coordinate);
  const std::string units = text_attribute(parse_attrs(coordinate.attrs()), "units");
  return {.label = units.empty() || meaning.calendar ? name : name + " [" + units + "]",
          .positions = averaged(meaning.values, factor),
          .scale = {coordinate.dtype().is_integer(), meaning.calendar},
          .is_index = false,
          .points_down = meaning.points_down};
}

bool is_in_order(const Axis& axis) {
  const auto end = axis.positions.end();
  return std::ranges::adjacent_find(axis.positions, std::greater_equal()) == end ||
         std::ranges::adjacent_find(axis.positions, std::less_equal()) == end;
}

bool can_be_drawn(const Axis& axis) {
  const auto is_within = [](double position) { return std::abs(position) < 1e300; };
  return std::ranges::all_of(axis.positions, is_within) && is_in_order(axis);
}

std::optional<cw::Array> find_coordinate(const cw::Dataset& dataset, const std::string& name,
                                         std::int64_t extent) {
  if (std::ranges::count(dataset.names(), name) == 0) return {};
  const cw::Array found = dataset.array(name);
  const bool fits = found.shape() == cw::Shape{extent} && found.dims() == cw::Dims{name};
  if (fits && (found.dtype().is_real() || found.dtype().is_datetime())) return found;
  return {};
}

}  // namespace

Axis axis_of(const cw::Dataset& dataset, const cw::Array& array, std::size_t number,
             const cw::Slice& slice, std::int64_t factor) {
  const cw::Dims dims = array.dims();
  const std::string name = dims.empty() ? "" : dims[number];
  const std::int64_t extent = array.shape()[number];
  if (const auto coordinate = find_coordinate(dataset, name, extent)) {
    Axis found = read_axis(name, (*coordinate)[{slice}], factor);
    if (can_be_drawn(found)) return found;
  }
  Axis indices{.label = name.empty() ? fmt::format("axis {}", number) : name + " index",
               .positions = {}};
  if (!name.empty()) indices.positions = averaged(dataset.positions(name)[{slice}], factor);
  if (name.empty() || !is_in_order(indices))
    indices.positions = averaged(cw::arange(extent)[{slice}], factor);
  return indices;
}

}  // namespace cli
