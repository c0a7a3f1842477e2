#include "dataset/statistics/weights.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/elementwise.hpp"
#include "dataset/coordinates/labels.hpp"
#include "dataset/labelled/axes.hpp"
#include "dataset/statistics/formulas.hpp"
#include "lang/aligning.hpp"

namespace chunkwise::internal {

namespace {

/// Widths of longitude that differ by less, in degrees, differ only as float32 rounds them.
constexpr double kSameWidth = 1e-4;

using Point = std::array<double, 3>;

double dot(const Point& a, const Point& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

/// On the unit sphere, and negative if the corners go clockwise; by Van Oosterom and Strackee.
double triangle_area(const Point& a, const Point& b, const Point& c) {
  const Point normal{b[1] * c[2] - b[2] * c[1], b[2] * c[0] - b[0] * c[2],
                     b[0] * c[1] - b[1] * c[0]};
  return 2 * std::atan2(dot(a, normal), 1 + dot(a, b) + dot(b, c) + dot(c, a));
}

/// Of cells whose corners are joined by great circles.
std::vector<double> polygon_areas(const DatasetState& dataset, const std::string& latitude,
                                  const std::string& longitude) {
  const auto corners_of = [&](const std::string& name) {
    return degrees_of(dataset.decoded(dataset.bounds_of(name)),
                      cf_text(dataset.arrays.at(name).attrs(), "units"));
  };
  const std::vector<double> north = corners_of(latitude);
  const std::vector<double> east = corners_of(longitude);
  const auto corner = [&](std::size_t i) {
    const double y = north[i] * std::numbers::pi / 180;
    const double x = east[i] * std::numbers::pi / 180;
    return Point{std::cos(y) * std::cos(x), std::cos(y) * std::sin(x), std::sin(y)};
  };
  std::vector<double> areas(dataset.arrays.at(latitude).size());
  const std::size_t corners = north.size() / areas.size();
  for (std::size_t cell = 0; cell < areas.size(); ++cell) {
    const std::size_t first = cell * corners;
    // A cell with fewer corners than the others has missing ones at the end.
    for (std::size_t i = first + 2; i < first + corners && !std::isnan(north[i]); ++i) {
      areas[cell] += triangle_area(corner(first), corner(i - 1), corner(i));
    }
    areas[cell] = std::abs(areas[cell]);
  }
  return areas;
}

bool lies_along_any(const Array& array, const Dims& dims) {
  return std::ranges::any_of(dims,
                             [&](const std::string& name) { return has_dimension(array, name); });
}

/// Weights from another file must lie at the places of the values.
void check_same_grid(const DatasetState& dataset, const DatasetState& source,
                     const Array& weights) {
  for (const std::string& name : weights.dims()) {
    if (!dataset.has_coordinate(name) || !source.has_coordinate(name)) continue;
    const std::optional<Labels> ours = Labels::of(dataset.coordinate(name));
    const std::optional<Labels> theirs = Labels::of(source.coordinate(name));
    if (!ours || !theirs || ours->equals(*theirs)) continue;
    fail<ValueError>("the weights in {} differ from {} in the coordinate '{}'", source.path,
                     dataset.path, name);
  }
}

}  // namespace

Weights::Weights(const DatasetState& dataset, const StatisticOptions& options)
    : dataset_(dataset), are_equal_(options.weights == "none" && !options.weights_source) {
  if (are_equal_ || options.weights.empty()) return;
  const DatasetState& source =
      options.weights_source ? DatasetState::of(*options.weights_source) : dataset;
  given_ = source.decoded(options.weights);
  if (!given_->dtype().is_real() || given_->dims().empty()) {
    fail<ValueError>("the weights '{}' must be real numbers along named dimensions",
                     options.weights);
  }
  if (options.weights_source) check_same_grid(dataset, source, *given_);
}

std::optional<Array> Weights::of(const std::string& variable, const Dims& reduced) {
  if (are_equal_) return std::nullopt;
  const Array& array = dataset_.arrays.at(variable);
  const std::optional<Array> weights = given_ ? given_ : areas_of(array, reduced);
  if (!weights || !lies_along_any(*weights, reduced)) return std::nullopt;
  const std::optional<Array> arranged = arranged_as(*weights, array.dims());
  bool fits = arranged.has_value();
  for (int axis = 0; fits && axis < array.ndim(); ++axis) {
    fits = !has_dimension(*weights, array.dims()[axis]) ||
           arranged->shape()[axis] == array.shape()[axis];
  }
  if (fits) return make_array(cast(node_of(*arranged), float64));
  fail<ValueError>(
      "the weights along ({}) of shape {} do not fit '{}' along ({}) of shape {}; --var chooses "
      "the variables",
      listed(weights->dims()), to_string(Coords(weights->shape())), variable, listed(array.dims()),
      to_string(Coords(array.shape())));
}

std::optional<Array> Weights::areas_of(const Array& variable, const Dims& reduced) {
  for (const std::string& name :
       arrays_named_by_terms(cf_text(variable.attrs(), "cell_measures"), "area")) {
    if (dataset_.arrays.contains(name)) return dataset_.decoded(name);
  }
  std::vector<std::string> names = variable.dims();
  // In UGRID, the last axis runs over the cells of a mesh that another variable describes.
  if (dataset_.arrays.contains(cf_text(variable.attrs(), "mesh")) &&
      reduced.back() == names.back()) {
    throw ValueError(
        "the areas of a UGRID mesh are not computed; give --weights NAME, or --weights none");
  }
  std::ranges::copy(cf_coordinate_names(variable.attrs()), std::back_inserter(names));
  const auto find = [&](GlobeAxis place) {
    const auto found = std::ranges::find_if(names, [&](const std::string& name) {
      return dataset_.arrays.contains(name) &&
             globe_axis_of(name, dataset_.arrays.at(name)) == place;
    });
    return found != names.end() ? *found : "";
  };
  const std::string latitude = find(GlobeAxis::Latitude);
  const std::string longitude = find(GlobeAxis::Longitude);
  if (latitude.empty() || !lies_along_any(dataset_.arrays.at(latitude), reduced))
    return std::nullopt;

  const Dims dims = dataset_.arrays.at(latitude).dims();
  const bool is_mesh = !longitude.empty() && dataset_.arrays.at(longitude).dims() == dims;
  if (dims.size() == 1 && !is_mesh) {
    const Array rows = cell_areas(latitude);
    if (longitude.empty() || dataset_.arrays.at(longitude).ndim() != 1 ||
        !lies_along_any(dataset_.arrays.at(longitude), reduced))
      return rows;
    const Array columns = cell_areas(longitude);
    const auto [least, greatest] = std::ranges::minmax(columns.to_vector<double>());
    if (greatest - least < kSameWidth) return rows;
    const Dims both{dims.front(), columns.dims().front()};
    return arranged_as(rows, both).value() * columns;
  }
  const auto corners = [&](const std::string& name) {
    const std::string bounds = dataset_.bounds_of(name);
    return bounds.empty() ? 0 : dataset_.arrays.at(bounds).shape().back();
  };
  if (is_mesh && corners(latitude) > 2 && corners(latitude) == corners(longitude))
    return cell_areas(latitude, longitude);
  if (dims.size() > 1) {
    fail<ValueError>(
        "the areas of the cells are unknown, since '{}' has no bounds; give --weights NAME, or "
        "--weights none",
        latitude);
  }
  if (time_among(dataset_, dims).empty()) {
    notes.insert(
        fmt::format("the points along '{}' have no cells, so they weigh the same", dims.front()));
  }
  return std::nullopt;
}

const Array& Weights::cell_areas(const std::string& name, const std::string& longitude) {
  if (const auto known = areas_.find(name); known != areas_.end()) return known->second;
  const std::vector<double> areas = longitude.empty() ? cell_sizes_along(dataset_, name)
                                                      : polygon_areas(dataset_, name, longitude);
  if (longitude.empty() &&
      std::ranges::any_of(areas, [](double area) { return std::isnan(area); })) {
    fail<ValueError>(
        "the areas of the cells are unknown, since '{}' or its bounds have missing values; give "
        "--weights NAME, or --weights none",
        name);
  }
  const Array& coordinate = dataset_.arrays.at(name);
  return areas_
      .emplace(name,
               make_array(node_of(in_plain_memory(areas, coordinate.shape())), coordinate.dims()))
      .first->second;
}

}  // namespace chunkwise::internal
