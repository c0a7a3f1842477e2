// Takes a statistic of each variable of a dataset, and says in its attributes what the result is.

#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/elementwise.hpp"
#include "dataset/statistics/formulas.hpp"
#include "dataset/statistics/merged_cells.hpp"
#include "dataset/statistics/weights.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/conventions/quantities.hpp"
#include "ops/reduce/reductions.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

void check_options(const NamedStatistic& statistic, const StatisticOptions& options) {
  const std::string& name = statistic.name;
  if (int{!options.every.empty()} + int{!options.by.empty()} + int{options.window.has_value()} >
      1) {
    throw ValueError("--every, --by and --window exclude each other; reduce twice");
  }
  if (options.window && name == "trend") throw ValueError("a trend takes no --window");
  if (options.anomaly && (name == "sum" || name == "count" || name == "var" || name == "std")) {
    fail<ValueError>("--anomaly subtracts a mean, median, min, max, percentile or trend, not a {}",
                     name);
  }
  if (!options.per.empty() && name != "trend") throw ValueError("--per is for a trend");
  const bool takes_weights =
      !options.window && (name == "mean" || name == "sum" || name == "var" || name == "std");
  if (!options.weights.empty() && options.weights != "none" && !takes_weights) {
    throw ValueError("--weights are for a mean, sum, var or std with no --window");
  }
}

/// Where the values of a trend lie, and the units of that.
struct Places {
  std::vector<double> values;
  std::string units;
};

Places places_along(const DatasetState& dataset, const std::string& dimension,
                    const std::string& per) {
  Places places{std::vector<double>(dataset.dimensions().at(dimension)), ""};
  if (per == "step") {
    std::iota(places.values.begin(), places.values.end(), 0.0);
    return places;
  }
  if (!dataset.has_coordinate(dimension) || !dataset.coordinate(dimension).dtype().is_real()) {
    fail<ValueError>(
        "'{}' has no coordinate of numbers or dates; --per step gives the trend from one position "
        "to the next",
        dimension);
  }
  const Array coordinate = dataset.coordinate(dimension);
  places = {coordinate.to_vector<double>(), cf_text(coordinate.attrs(), "units")};
  if (std::ranges::any_of(places.values, [](double place) { return !std::isfinite(place); })) {
    fail<ValueError>("'{}' has missing values, so there is no trend along it", dimension);
  }
  if (per.empty() && !counts_dates(places.units)) return places;
  const Dates dates = Dates::required(dataset, dimension);
  places.units = per.empty() ? "year" : per;
  if (places.units != "day" && places.units != "year" && places.units != "decade") {
    fail<ValueError>("--per takes step, day, year or decade, not '{}'", per);
  }
  const double days =
      per == "day" ? 1 : dates.clock.calendar.year_length() * (per == "decade" ? 10 : 1);
  if (per == "decade") places.units = "10 year";
  for (std::size_t i = 0; i < places.values.size(); ++i) {
    if (dates.moments[i] == kNoMoment) fail<ValueError>("the time at position {} is missing", i);
    places.values[i] = static_cast<double>(dates.moments[i] - dates.moments.front()) / kDay / days;
  }
  return places;
}

class Reduction {
 public:
  Reduction(const DatasetState& source, std::string_view statistic, const StatisticOptions& options)
      : source_(source),
        statistic_(NamedStatistic::parse(statistic)),
        options_(options),
        weights_(source, options) {
    check_options(statistic_, options);
    choose_dimensions();
    if (options.window) merging_.window = *options.window;
    if (!options.every.empty())
      merging_.groups = consecutive_periods(Dates::required(source, axis_), options.every);
    if (!options.by.empty()) {
      const Dates dates = Dates::required(source, axis_);
      merging_.groups = recurring_periods(dates, options.by);
      merging_.typical = typical_moments(dates, options.by, *merging_.groups);
    }
    if (statistic_.name == "trend") places_ = places_along(source, axis_, options.per);
  }

  DatasetState result() {
    DatasetState result = source_;
    result.tree.clear();
    result.is_bare = false;
    if (options_.anomaly && options_.window) result.take(axis_, centres_of_windows());
    std::set<std::string> labels = source_.coordinate_names();
    if (weights_.are_given() && !options_.weights_source) labels.insert(options_.weights);
    std::vector<std::string> done;
    std::vector<std::string> dropped;
    for (const auto& [name, array] : source_.arrays) {
      const Dims reduced = reduced_dimensions(array);
      if (reduced.empty()) continue;
      if (!labels.contains(name) && array.dtype().is_real()) {
        result.arrays.at(name) = reduced_variable(name, reduced);
        done.push_back(name);
      } else if (!options_.anomaly) {
        dropped.push_back(name);
        if (!labels.contains(name))
          result.notes.push_back(
              fmt::format("'{}' is left out: it holds {}", name, array.dtype().name()));
      }
    }
    if (done.empty())
      fail<ValueError>("{} has no variable of real numbers along {}", source_.path, listed(over_));
    for (const std::string& name : dropped) {
      result.erase(name);
      result.asked.erase(name);
    }
    if (!options_.anomaly) merge_coordinates(result);
    std::erase_if(done, [&](const std::string& name) {
      return !source_.asked.empty() && !source_.asked.contains(name);
    });
    const std::size_t variables = result.asked.empty()
                                      ? result.arrays.size() - result.coordinate_names().size()
                                      : result.asked.size();
    result.lone = done.size() == 1 && variables == 1 ? done.front() : "";
    result.notes.insert(result.notes.end(), weights_.notes.begin(), weights_.notes.end());
    return result;
  }

 private:
  void choose_dimensions() {
    const auto extents = source_.dimensions();
    for (const std::string& name : options_.over) {
      source_.check_dimension(name);
      if (std::ranges::count(over_, name) == 0) over_.push_back(name);
    }
    const bool has_periods = !options_.every.empty() || !options_.by.empty();
    const bool has_one_axis = options_.window || statistic_.name == "trend";
    if (has_periods || (has_one_axis && over_.empty())) {
      axis_ = time_among(source_, over_);
      if (axis_.empty()) over_.insert(over_.begin(), axis_ = time_among(source_, keys_of(extents)));
      if (axis_.empty()) {
        fail<ValueError>("no dimension of {} is known to be its time; it has {}", source_.path,
                         listed(keys_of(extents)));
      }
    }
    if (over_.empty())
      fail<ValueError>("name the dimensions to reduce with --over; {} has {}", source_.path,
                       listed(keys_of(extents)));
    if (has_one_axis && over_.size() > 1) {
      fail<ValueError>("a trend or a window runs along one dimension, not {}; reduce twice",
                       listed(over_));
    }
    if (has_one_axis) axis_ = over_.front();
    for (const std::string& name : over_) {
      if (extents.at(name) == 0)
        fail<ValueError>("the dimension '{}' of {} is empty", name, source_.path);
    }
    if (options_.window && (*options_.window < 1 || *options_.window > extents.at(axis_))) {
      fail<ValueError>("a window along '{}' has from 1 to {} positions, not {}", axis_,
                       extents.at(axis_), *options_.window);
    }
    if (options_.window && options_.anomaly && *options_.window % 2 == 0) {
      throw ValueError("--anomaly needs a window of odd length, which has a middle");
    }
  }

  [[nodiscard]] Dims reduced_dimensions(const Array& array) const {
    Dims dims = array.dims();
    std::erase_if(dims,
                  [&](const std::string& name) { return std::ranges::count(over_, name) == 0; });
    return dims;
  }

  [[nodiscard]] std::vector<std::int64_t> centres_of_windows() const {
    std::vector<std::int64_t> centres(source_.dimensions().at(axis_) - merging_.window + 1);
    std::iota(centres.begin(), centres.end(), merging_.window / 2);
    return centres;
  }

  void merge_coordinates(DatasetState& result) const {
    for (const std::string& name : over_) {
      result.arrays.merge(merged_coordinate(source_, name, name == axis_ ? merging_ : Merging()));
      result.positions.erase(name);
      result.cell_sizes.erase(name);
    }
  }

  [[nodiscard]] ReducedLanes lanes_of(const std::string& name, const Array& array) const {
    const auto extents = source_.dimensions();
    const Dims dims = array.dims();
    ReducedLanes lanes;
    for (int axis = 0; axis < array.ndim(); ++axis) {
      lanes.axes.push_back(std::ranges::count(over_, dims[axis]) != 0);
      if (!lanes.axes.back()) continue;
      if (array.shape()[axis] != extents.at(dims[axis]) ||
          std::ranges::count(dims, dims[axis]) > 1) {
        fail<ValueError>(
            "'{}' has the dimension '{}' twice, or with another length than the others", name,
            dims[axis]);
      }
      if (dims[axis] != axis_) continue;
      lanes.grouped_axis = axis;
      if (merging_.groups) lanes.groups = &*merging_.groups;
    }
    return lanes;
  }

  Array reduced_variable(const std::string& name, const Dims& reduced) {
    const Array decoded = source_.decoded(name);
    const ReducedLanes lanes = lanes_of(name, decoded);
    const std::string& kind = statistic_.name;
    const DType dtype = decoded.dtype() == float16  ? float32
                        : decoded.dtype().is_bool() ? int8
                                                    : decoded.dtype();
    const DType real = float_or_float64(dtype);
    Array values = make_array(cast(node_of(decoded), options_.anomaly ? real : dtype));
    // Such integers are times too fine for a float, among which decoding marks the gaps.
    if (dtype == int64 && parse_json(decoded.attrs()).contains(kFill))
      values = where(values == INT64_MIN, NAN, values);

    const bool takes_areas = !options_.window && (kind == "mean" || kind == "var" || kind == "std");
    const std::optional<Array> weights =
        takes_areas || weights_.are_given() ? weights_.of(name, reduced) : std::nullopt;
    Array result = values;
    if (kind == "trend") {
      const Trend trend = trend_of(values, places_.values, lanes);
      result = (options_.anomaly ? values - trend.line : trend.slope).astype(real);
    } else if (options_.window) {
      result = running_statistic_of(values, statistic_, lanes.grouped_axis, merging_.window);
      Key centres(lanes.grouped_axis, Slice{});
      centres.emplace_back(
          Slice{merging_.window / 2, merging_.window / 2 + result.shape()[lanes.grouped_axis]});
      if (options_.anomaly) result = values[centres] - result;
    } else {
      result = weights ? weighted_statistic_of(values, statistic_, lanes, *weights)
                       : statistic_of(values, statistic_, lanes);
      if (options_.anomaly) result = values - spread_over(result, lanes);
    }

    Json attrs = parse_json(decoded.attrs());
    forget_values(attrs);
    describe(attrs, name, reduced, weights.has_value());
    if (result.dtype().is_float()) attrs[kFill] = NAN;
    Attrs typed = typed_attrs(decoded).replaced_by({dump_json(attrs)});
    typed.types.erase(kFill);
    return make_array(node_of(result), decoded.dims(), std::move(typed));
  }

  [[nodiscard]] std::string cell_methods(Dims reduced, bool is_weighted) const {
    const std::string& kind = statistic_.name;
    const std::string remark = !is_weighted           ? ""
                               : weights_.are_given() ? " (weighted)"
                                                      : " (area-weighted)";
    const std::string_view method = cell_method_of(kind);
    if (method.empty()) return "";
    if (options_.by.empty() || std::erase(reduced, axis_) == 0)
      return cell_methods_text(reduced, kind) + remark;
    // Only these give the same in two steps as over all values at once.
    const bool nests = kind == "mean" || kind == "sum" || kind == "min" || kind == "max";
    const std::string in_space =
        reduced.empty() ? "" : cell_methods_text(reduced, kind) + remark + ' ';
    return fmt::format("{0}{1}: {2} within {4} {1}: {3} over {4}", in_space, axis_,
                       nests ? method : "point", method, options_.by == "hour" ? "days" : "years");
  }

  /// What CF has no method for is told by `long_name`.
  void describe(Json& attrs, const std::string& name, const Dims& reduced, bool is_weighted) const {
    const std::string& kind = statistic_.name;
    const std::string units = text_attribute(attrs, "units");
    std::string subject = text_attribute(attrs, "long_name");
    if (subject.empty()) subject = text_attribute(attrs, "standard_name");
    if (subject.empty()) subject = name;
    const auto rename = [&](const std::string& long_name, const std::string& new_units) {
      attrs["long_name"] = long_name;
      attrs.erase("standard_name");
      set_text_attribute(attrs, "units", new_units);
    };
    const std::string along = fmt::format("{} over {}", subject, listed(reduced));
    if (options_.anomaly) {
      rename("anomaly of " + subject, counts_dates(units) ? "" : units);
    } else if (kind == "count") {
      rename("count of " + along, "1");
    } else if (kind == "trend") {
      rename(
          fmt::format("trend of {}{}", along, options_.per == "step" ? ", per step" : ""),
          options_.per == "step" && !counts_dates(units) ? units : units_per(units, places_.units));
    } else if (kind == "percentile") {
      attrs["long_name"] = fmt::format("percentile {} of {}", statistic_.percent, along);
    } else {
      describe_statistic(attrs, kind, cell_methods(reduced, is_weighted));
      if (kind == "sum" && is_weighted) rename("weighted sum of " + along, "");
    }
  }

  const DatasetState& source_;
  NamedStatistic statistic_;
  const StatisticOptions& options_;
  Weights weights_;
  Dims over_;
  /// The one of those along which periods, windows or a trend run.
  std::string axis_;
  Merging merging_;
  Places places_;
};

}  // namespace

Dataset Dataset::reduce(std::string_view statistic, const StatisticOptions& options) const {
  return Reduction(*state_, statistic, options).result().handle();
}

}  // namespace chunkwise
