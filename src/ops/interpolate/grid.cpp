// Interpolation in a rectilinear grid. The neighbours of the new positions are views, so the
// planner reads only their blocks, and the weighting fuses with what follows.

#include <algorithm>
#include <cmath>
#include <functional>

#include "api/axes.hpp"
#include "base/fail.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/interpolation.hpp"
#include "chunkwise/repetition.hpp"
#include "ops/arrange/parts.hpp"
#include "ops/definition.hpp"
#include "ops/interpolate/common.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Times count from the first of `coords`, so that nanoseconds are not rounded away.
std::vector<double> as_numbers(const Array& values, const Array& coords, DType common) {
  if (common.is_real()) return values.to_vector<double>();
  const Array since = unnamed(values).astype(common) - coords[{0}].astype(common);
  return where(isnat(since), kNan, since.astype(int64)).to_vector<double>();
}

/// Where new positions lie among the coordinates of one axis.
struct Places {
  /// The neighbours with the lesser and the greater coordinate. For "nearest", `lower` is that one.
  IndexList lower;
  IndexList upper;
  /// How far each lies from its lower neighbour to its upper one. NaN for a position that is NaN.
  std::vector<double> shares;
  std::vector<bool> is_outside;
};

Places locate(const Array& coords, const Array& wanted, bool takes_nearest) {
  const DType common = promote_types(coords.dtype(), wanted.dtype());
  if (!common.is_real() && !common.is_time()) refuse_dtype("a coordinate", common);
  std::vector<double> rising = as_numbers(coords, coords, common);
  const bool falls = rising.front() > rising.back();
  if (falls) std::ranges::reverse(rising);
  if (!std::ranges::all_of(rising, [](double x) { return std::isfinite(x); }) ||
      std::ranges::adjacent_find(rising, std::greater_equal()) != rising.end()) {
    throw ValueError("coordinates must be finite, and strictly ascending or descending");
  }
  const std::size_t last = rising.size() - 1;
  const auto stored_at = [&](std::size_t i) {
    return static_cast<std::int64_t>(falls ? last - i : i);
  };
  Places places;
  IndexList::Builder lower;
  IndexList::Builder upper;
  std::size_t i = 0;
  for (const double x : as_numbers(wanted, coords, common)) {
    const std::size_t next = std::min(interval_of(rising, x, i) + 1, last);
    i = next == 0 ? 0 : next - 1;
    const double share = last != 0       ? (x - rising[i]) / (rising[next] - rising[i])
                         : std::isnan(x) ? x
                                         : 0;
    lower.add(stored_at(takes_nearest && share > 0.5 ? next : i));
    upper.add(stored_at(next));
    places.shares.push_back(share);
    places.is_outside.push_back(x < rising.front() || x > rising.back());
  }
  places.lower = lower.build();
  places.upper = upper.build();
  return places;
}

/// The values at a list of points, which takes the place of the first of `axes`.
class Sampling {
 public:
  Sampling(const Array& x, const std::vector<int>& axes, std::vector<Places> places)
      : values_(node_of(x)),
        axes_(axes),
        places_(std::move(places)),
        first_(std::ranges::min(axes)) {
    for (int axis = 0; axis < x.ndim(); ++axis) {
      const bool is_kept = std::ranges::count(axes, axis) == 0;
      const std::int64_t extent = values_->shape()[axis];
      map_.axes.push_back({is_kept ? map_.shape.size() : first_, Run{0, 1, extent}});
      if (is_kept || axis == first_) map_.shape.push_back(is_kept ? extent : count());
    }
  }

  [[nodiscard]] Array nearest() const { return corner(0); }

  /// Halves the corners of the cell around each point, one axis at a time.
  [[nodiscard]] Array linear() const {
    std::vector<Array> corners;
    for (std::size_t i = 0; i < std::size_t{1} << axes_.size(); ++i) corners.push_back(corner(i));
    for (const Places& along : places_) {
      const DType dtype =
          values_->dtype().is_complex() ? real(corners[0]).dtype() : values_->dtype();
      const Array shares = for_each_point(along.shares);
      const Array of_lower = (1 - shares).astype(dtype);
      const Array of_upper = shares.astype(dtype);
      std::vector<Array> halved;
      for (std::size_t i = 0; i < corners.size(); i += 2)
        halved.push_back(corners[i] * of_lower + corners[i + 1] * of_upper);
      corners = std::move(halved);
    }
    return corners.front();
  }

  /// Replaces the values at points that are NaN, and with a `fill_value` at those outside.
  [[nodiscard]] Array filled(Array values, std::optional<double> fill_value) const {
    std::vector<std::uint8_t> is_outside(count());
    std::vector<std::uint8_t> is_missing(count());
    for (const Places& along : places_) {
      for (std::size_t i = 0; i < along.shares.size(); ++i) {
        if (along.is_outside[i]) is_outside[i] = 1;
        if (std::isnan(along.shares[i])) is_missing[i] = 1;
      }
    }
    const auto replace = [&](const std::vector<std::uint8_t>& marks, double value) {
      if (std::ranges::count(marks, 1) != 0) values = where(for_each_point(marks), value, values);
    };
    if (fill_value) replace(is_outside, *fill_value);
    replace(is_missing, kNan);
    return values;
  }

 private:
  [[nodiscard]] std::int64_t count() const { return std::ssize(places_.front().shares); }

  template <class T>
  [[nodiscard]] Array for_each_point(const std::vector<T>& numbers) const {
    return laid_along(asarray(numbers, {count()}), first_, map_.shape.size());
  }

  /// Each bit of `number` chooses the upper neighbour along one axis.
  [[nodiscard]] Array corner(std::size_t number) const {
    IndexMap map = map_;
    for (std::size_t i = 0; i < axes_.size(); ++i)
      map.axes[axes_[i]].indices = (number >> i & 1U) != 0 ? places_[i].upper : places_[i].lower;
    return make_array(view(values_, map));
  }

  NodePtr values_;
  std::vector<int> axes_;
  std::vector<Places> places_;
  int first_;
  IndexMap map_;
};

std::vector<int> checked_axes(const Array& x, const std::vector<Array>& coords, std::size_t wanted,
                              const InterpolationOptions& options) {
  constexpr std::size_t kMostAxes = 8;  // Each doubles the neighbours.
  if (options.method != "linear" && options.method != "nearest")
    fail<ValueError>("unknown method '{}'; use linear or nearest", options.method);
  std::vector<int> axes = axis_list(options.axis, x.ndim());
  if (!options.axis.list() && coords.size() < axes.size()) axes.resize(coords.size());
  if (axes.empty() || axes.size() > kMostAxes)
    fail<ValueError>("interpolation takes 1 to {} axes, not {}", kMostAxes, axes.size());
  if (coords.size() != axes.size() || wanted != axes.size()) {
    fail<ValueError>("{} arrays of coordinates and {} of new ones were given for {} axes",
                     coords.size(), wanted, axes.size());
  }
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t extent = x.shape()[axes[i]];
    if (extent == 0) fail<ValueError>("cannot interpolate along axis {}, which is empty", axes[i]);
    if (coords[i].shape() != Shape{extent}) {
      fail<ValueError>("coordinates of shape {} do not fit axis {}, which has {} positions",
                       to_string(Coords(coords[i].shape())), axes[i], extent);
    }
  }
  return axes;
}

/// One array for one axis, or a sequence with an array or a number for each.
std::vector<Array> for_each_axis(const Argument& given, bool has_several) {
  if (given.as<Argument::Sequence>() != nullptr) {
    std::vector<Array> items = given.arrays();
    if (std::ranges::any_of(items, [](const Array& item) { return item.ndim() != 0; }))
      return items;
  }
  return has_several ? unstack(given.array()) : std::vector{given.array()};
}

template <auto function>
Definition row(const std::string& start, const std::string& doc) {
  return {start + R"(, axis=None, method="linear", fill_value=nan))", doc,
          [](const Array& x, const Argument& coords, const Argument& wanted, const Axes& axis,
             const std::string& method, std::optional<double> fill_value) {
            const std::vector<Array> known = for_each_axis(coords, false);
            return function(x, known, for_each_axis(wanted, known.size() > 1),
                            {axis, method, fill_value});
          }};
}

std::vector<Definition> definitions() {
  return {row<interpolate>("interpolate(x, coords, new_coords",
                           "Interpolate along one axis or several, to a new grid. With "
                           "`fill_value=None` it extrapolates."),
          row<interpolate_points>(
              "interpolate_points(x, coords, points",
              "Interpolate at scattered points, which are given by one array for each axis.")};
}

const Catalogued kCatalogued("Calculus and interpolation", definitions);

}  // namespace

Array interpolate_points(const Array& x, const std::vector<Array>& coords,
                         const std::vector<Array>& points, const InterpolationOptions& options) {
  const std::vector<int> axes = checked_axes(x, coords, points.size(), options);
  const DType dtype =
      x.dtype().is_complex() ? x.dtype() : interpolated_type("interpolate", x.dtype());
  const std::vector<Array> wanted = broadcast_arrays(points);
  const bool takes_nearest = options.method == "nearest";
  std::vector<Places> places;
  for (std::size_t i = 0; i < axes.size(); ++i)
    places.push_back(locate(coords[i], wanted[i], takes_nearest));

  Shape shape;
  std::vector<int> origins;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      shape.push_back(x.shape()[axis]);
      origins.push_back(axis);
    } else if (axis == std::ranges::min(axes)) {
      for (const std::int64_t extent : wanted.front().shape()) shape.push_back(extent);
      origins.resize(shape.size(), axes.size() == 1 && wanted.front().ndim() == 1 ? axis : -1);
    }
  }
  const Dims dims = pick_dims(x.dims(), origins);
  if (product(shape) == 0) return make_array(node_of(zeros(shape, dtype)), dims);
  const Sampling sampling(x.astype(dtype), axes, std::move(places));
  const Array values =
      sampling.filled(takes_nearest ? sampling.nearest() : sampling.linear(), options.fill_value);
  return make_array(node_of(reshape(values, shape)), dims);
}

Array interpolate(const Array& x, const std::vector<Array>& coords,
                  const std::vector<Array>& new_coords, const InterpolationOptions& options) {
  const std::vector<int> axes = checked_axes(x, coords, new_coords.size(), options);
  Array result = x;
  std::vector<int> dropped;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (new_coords[i].ndim() > 1)
      fail<ValueError>("new coordinates must have one axis, not {}; use interpolate_points",
                       new_coords[i].ndim());
    if (new_coords[i].ndim() == 0) dropped.push_back(axes[i]);
    result = interpolate_points(result, {coords[i]}, {ravel(new_coords[i])},
                                {axes[i], options.method, options.fill_value});
  }
  // A later axis has weighted the fill value of an earlier one, which need not give it back.
  if (axes.size() > 1 && options.fill_value && !std::isnan(*options.fill_value)) {
    for (std::size_t i = 0; i + 1 < axes.size(); ++i) {
      const Array marks = interpolate_points(zeros(coords[i].shape()), {coords[i]},
                                             {ravel(new_coords[i])}, {0, "nearest", 1.0});
      result = where(laid_along(marks == 1, axes[i], x.ndim()), *options.fill_value, result);
    }
  }
  return squeeze(result, dropped).astype(result.dtype());
}

}  // namespace chunkwise
