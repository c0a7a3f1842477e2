#include "dataset/statistics/merged_cells.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "api/state.hpp"
#include "chunkwise/creation.hpp"
#include "dataset/coordinates/labels.hpp"
#include "format/conventions/quantities.hpp"

namespace chunkwise::internal {

namespace {

using Numbers = std::vector<long double>;

/// Two for each position, in the coordinate's units. With no bounds, a cell is a point.
Numbers edges_of(const DatasetState& dataset, const std::string& name, const Numbers& centres) {
  const std::string bounds = dataset.bounds_of(name);
  Numbers edges;
  if (bounds.empty() || dataset.arrays.at(bounds).shape().back() != 2) {
    for (const long double centre : centres) edges.insert(edges.end(), 2, centre);
    return edges;
  }
  const Array array = bounds_with_units(dataset, name);
  const std::string attrs = dataset.coordinate(name).attrs();
  const std::string units = cf_text(array.attrs(), "units");
  if (!counts_dates(units) || units == cf_text(attrs, "units")) return numbers_of(array);
  const Clock clock = Dates::required(dataset, name).clock;
  const Dates dates = Dates::of(array).value();
  for (const Nanoseconds moment : dates.moments)
    edges.push_back(moment == kNoMoment ? NAN : clock.count_at(moment));
  return edges;
}

/// Integers stay so if they can.
Array array_of_numbers(const Numbers& numbers, const Shape& shape, DType old, Dims dims,
                       Attrs attrs) {
  const bool is_whole = old.is_integer() && std::ranges::all_of(numbers, [](long double x) {
                          return x == std::floor(x);
                        });
  const Array values =
      is_whole ? asarray(std::vector<std::int64_t>(numbers.begin(), numbers.end()), shape)
               : asarray(std::vector<double>(numbers.begin(), numbers.end()), shape);
  return make_array(node_of(values), std::move(dims), std::move(attrs));
}

/// The name for an axis of two bounds.
std::string pair_dimension(const DatasetState& dataset, const std::string& old_bounds) {
  const Dims old = old_bounds.empty() ? Dims() : dataset.arrays.at(old_bounds).dims();
  std::string name = old.empty() || old.back().empty() ? "bnds" : old.back();
  const auto extents = dataset.dimensions();
  while (extents.contains(name) && extents.at(name) != 2) name += "_2";
  return name;
}

}  // namespace

std::map<std::string, Array> merged_coordinate(const DatasetState& dataset,
                                               const std::string& dimension,
                                               const Merging& merging) {
  if (!dataset.has_coordinate(dimension)) return {};
  const Array coordinate = dataset.coordinate(dimension);
  if (!coordinate.dtype().is_real() || coordinate.size() == 0) return {};
  Json attrs = parse_json(coordinate.attrs());
  const bool is_time = counts_dates(text_attribute(attrs, "units"));
  const Numbers old = numbers_of(coordinate);
  const Numbers old_edges = edges_of(dataset, dimension, old);

  Numbers centres;
  Numbers edges;
  const auto add_cell = [&](const std::vector<std::size_t>& members, long double middle) {
    long double low = NAN;
    long double high = NAN;
    for (const std::size_t i : members) {
      low = std::fmin(low, std::fmin(old_edges[2 * i], old_edges[2 * i + 1]));
      high = std::fmax(high, std::fmax(old_edges[2 * i], old_edges[2 * i + 1]));
    }
    centres.push_back(is_time || merging.window != 0 ? middle : (low + high) / 2);
    if (merging.window != 0 && old.front() > old.back()) std::swap(low, high);
    edges.insert(edges.end(), {low, high});
  };
  if (const auto window = static_cast<std::size_t>(merging.window); window != 0) {
    for (std::size_t i = 0; i + window <= old.size(); ++i) {
      add_cell({i, i + window - 1}, (old[i + (window - 1) / 2] + old[i + window / 2]) / 2);
    }
  } else {
    for (const auto& members :
         merging.groups.value_or(Groups{std::vector<std::int64_t>(old.size()), 1}).members()) {
      Numbers own;
      for (const std::size_t i : members) {
        if (!std::isnan(old[i])) own.push_back(old[i]);
      }
      std::ranges::sort(own);
      add_cell(members, own.empty() ? NAN : (own[(own.size() - 1) / 2] + own[own.size() / 2]) / 2);
    }
  }
  const bool is_climatology = !merging.typical.empty();
  if (is_climatology) {
    const Clock clock = Clock::of(coordinate.attrs()).value();
    std::ranges::transform(merging.typical, centres.begin(),
                           [&](Nanoseconds moment) { return clock.count_at(moment); });
  }

  const std::string old_bounds = dataset.bounds_of(dimension);
  std::string bounds = is_climatology ? "climatology_bnds" : old_bounds;
  if (bounds.empty()) bounds = dimension + "_bnds";
  while (bounds != old_bounds && dataset.arrays.contains(bounds)) bounds += "_2";
  forget_values(attrs);
  if (is_climatology) attrs.erase("bounds");
  attrs[is_climatology || attrs.contains("climatology") ? "climatology" : "bounds"] = bounds;
  const std::int64_t count = std::ssize(centres);
  const DType dtype = coordinate.dtype();
  Attrs labels = typed_attrs(coordinate).replaced_by({dump_json(attrs)});
  labels.types.erase("_FillValue");
  return {{dimension, array_of_numbers(centres, {count}, dtype, {dimension}, std::move(labels))},
          {bounds, array_of_numbers(edges, {count, 2}, dtype,
                                    {dimension, pair_dimension(dataset, old_bounds)}, {})}};
}

}  // namespace chunkwise::internal
