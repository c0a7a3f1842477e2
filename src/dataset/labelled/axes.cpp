#include "dataset/labelled/axes.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>
#include <numeric>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/reductions.hpp"
#include "dataset/coordinates/labels.hpp"
#include "format/conventions/cf.hpp"
#include "format/conventions/quantities.hpp"
#include "lang/dates.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

constexpr double kDegree = std::numbers::pi / 180;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// The order in which the values rise. Longitudes begin after their widest gap, and gain 360
/// degrees where they wrap.
std::vector<std::size_t> rising_order(std::vector<double>& values, GlobeAxis place) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return values[i]; });
  if (place != GlobeAxis::Longitude) return order;
  std::size_t first = 0;
  double widest = values[order.front()] + 360 - values[order.back()];
  for (std::size_t i = 1; i < order.size(); ++i) {
    const double gap = values[order[i]] - values[order[i - 1]];
    if (gap > widest) std::tie(first, widest) = std::pair(i, gap);
  }
  for (std::size_t i = 0; i < first; ++i) values[order[i]] += 360;
  std::ranges::rotate(order, order.begin() + static_cast<std::ptrdiff_t>(first));
  return order;
}

/// Two edges for each of at least two centres.
std::vector<double> edges_between(std::vector<double> centres, GlobeAxis place) {
  const std::vector<std::size_t> order = rising_order(centres, place);
  const auto at = [&](std::size_t i) { return centres[order[i]]; };
  const std::size_t last = order.size() - 1;
  const auto outer_edge = [&](std::size_t end, std::size_t neighbour, std::size_t other_end) {
    const double half = (at(end) - at(neighbour)) / 2;
    if (place == GlobeAxis::Longitude) {
      const double half_gap = std::max(0.0, 360 - std::abs(at(end) - at(other_end))) / 2;
      return at(end) + std::copysign(std::min(std::abs(half), half_gap), half);
    }
    // The outer cells of a Gaussian grid reach the poles, though their centres lie further off.
    const double pole = std::copysign(90.0, half);
    return std::abs(pole - at(end)) < 1.9 * std::abs(half) ? pole : at(end) + half;
  };
  std::vector<double> edges(2 * order.size());
  for (std::size_t i = 0; i <= last; ++i) {
    edges[2 * order[i]] = i == 0 ? outer_edge(0, 1, last) : (at(i - 1) + at(i)) / 2;
    edges[2 * order[i] + 1] = i == last ? outer_edge(last, last - 1, 0) : (at(i) + at(i + 1)) / 2;
  }
  return edges;
}

bool points_down(const std::string& name, const Json& attrs) {
  const std::string positive = lowered(text_attribute(attrs, "positive"));
  if (!positive.empty()) return positive == "down";
  const std::string units = lowered(text_attribute(attrs, "units"));
  const std::string standard_name = text_attribute(attrs, "standard_name");
  return is_one_of(units, {"pa", "hpa", "kpa", "mb", "mbar", "millibar", "millibars", "bar", "dbar",
                           "decibar", "decibars", "atm"}) ||
         is_one_of(standard_name, {"depth", "air_pressure", "sea_water_pressure"}) ||
         is_one_of(lowered(name), {"depth", "pressure", "plev"});
}

/// Dates that cannot be understood still have numbers to show.
std::optional<Dates> dates_if_understood(const Array& array) {
  try {
    return Dates::of(array);
  } catch (const ValueError&) {
    return std::nullopt;
  }
}

template <class T, class Text>
std::optional<std::pair<std::string, std::string>> ends_of(const std::vector<T>& values,
                                                           bool has_order, Text text) {
  if (values.empty()) return std::nullopt;
  const auto [least, greatest] = std::ranges::minmax(values);
  const bool descends = has_order && std::ranges::is_sorted(values, std::greater());
  return std::pair(text(descends ? greatest : least), text(descends ? least : greatest));
}

}  // namespace

GlobeAxis internal::globe_axis_of(const std::string& name, const Array& coordinate) {
  if (!coordinate.dtype().is_real()) return GlobeAxis::None;
  const Json attrs = parse_json(coordinate.attrs());
  const std::string standard_name = text_attribute(attrs, "standard_name");
  if (is_one_of(standard_name, {"latitude", "grid_latitude"})) return GlobeAxis::Latitude;
  if (is_one_of(standard_name, {"longitude", "grid_longitude"})) return GlobeAxis::Longitude;
  std::string units = lowered(text_attribute(attrs, "units"));
  std::erase_if(units, [](char letter) { return letter == '_' || letter == ' '; });
  if (is_one_of(units, {"degreesnorth", "degreenorth", "degreesn", "degreen"}))
    return GlobeAxis::Latitude;
  if (is_one_of(units, {"degreeseast", "degreeeast", "degreese", "degreee"}))
    return GlobeAxis::Longitude;
  if (!units.empty() && !units.starts_with("deg") && !units.starts_with("rad"))
    return GlobeAxis::None;
  if (is_one_of(lowered(name), {"lat", "latitude"})) return GlobeAxis::Latitude;
  return is_one_of(lowered(name), {"lon", "longitude"}) ? GlobeAxis::Longitude : GlobeAxis::None;
}

std::vector<double> internal::degrees_of(const Array& values, const std::string& units) {
  std::vector<double> degrees = values.to_vector<double>();
  if (lowered(units).starts_with("rad")) {
    for (double& value : degrees) value /= kDegree;
  }
  return degrees;
}

std::vector<double> internal::cell_sizes_along(const DatasetState& dataset,
                                               const std::string& name) {
  if (dataset.cell_sizes.contains(name)) return dataset.cell_sizes.at(name);
  const Array coordinate = dataset.decoded(name);
  const GlobeAxis place = globe_axis_of(name, coordinate);
  const std::string units = cf_text(coordinate.attrs(), "units");
  const std::string bounds = dataset.bounds_of(name);
  std::vector<double> sizes(coordinate.size(), 1);
  if (sizes.size() < 2) return sizes;
  const bool has_bounds = !bounds.empty() && dataset.arrays.at(bounds).shape().back() == 2;
  std::vector<double> edges = degrees_of(has_bounds ? dataset.decoded(bounds) : coordinate, units);
  if (std::ranges::any_of(edges, [](double value) { return !std::isfinite(value); })) {
    return std::vector<double>(sizes.size(), NAN);
  }
  const auto is_past_a_pole = [](double latitude) { return std::abs(latitude) > 90.001; };
  if (!has_bounds && place == GlobeAxis::Latitude && std::ranges::any_of(edges, is_past_a_pole)) {
    fail<ValueError>("'{}' has latitudes beyond 90 degrees, so it gives no weights by area", name);
  }
  if (!has_bounds) edges = edges_between(std::move(edges), place);
  const auto height = [](double latitude) {
    return std::sin(std::clamp(latitude, -90.0, 90.0) * kDegree);
  };
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const double from = edges[2 * i];
    const double to = edges[2 * i + 1];
    sizes[i] = std::abs(place == GlobeAxis::Latitude ? height(to) - height(from)
                                                     : std::remainder(to - from, 360.0));
  }
  return sizes;
}

std::string internal::time_among(const DatasetState& dataset,
                                 const std::vector<std::string>& names) {
  std::string best;
  int best_score = 0;
  for (const std::string& name : names) {
    int score = lowered(name) == "time" ? 2 : 0;
    if (const auto found = dataset.arrays.find(name); found != dataset.arrays.end()) {
      const Json attrs = parse_json(found->second.attrs());
      if (found->second.dtype().is_datetime() || counts_dates(text_attribute(attrs, "units")))
        score += 4;
      if (text_attribute(attrs, "axis") == "T" || text_attribute(attrs, "standard_name") == "time")
        ++score;
    }
    if (score >= best_score) best = score > best_score ? name : "";
    best_score = std::max(best_score, score);
  }
  return best;
}

std::optional<Dates> Dates::of(const Array& array) {
  const Array counts = dates_as_numbers(array);
  const std::optional<Clock> clock =
      counts.dtype().is_real() ? Clock::of(counts.attrs()) : std::nullopt;
  if (!clock) return std::nullopt;
  Dates dates{*clock, {}};
  const DType dtype = counts.dtype();
  for (const long double count : numbers_of(counts)) {
    dates.moments.push_back(std::isnan(count) ? kNoMoment : clock->moment_at(count, dtype));
  }
  return dates;
}

Dates Dates::required(const DatasetState& dataset, const std::string& name) {
  std::optional<Dates> dates;
  try {
    if (dataset.arrays.contains(name)) dates = of(dataset.decoded(name));
  } catch (const ValueError& error) {
    fail<ValueError>("the dates of '{}' in {} cannot be read: {}", name, dataset.path,
                     error.what());
  }
  if (!dates) {
    fail<ValueError>("'{}' in {} has no dates, whose units are such as 'days since 2000-01-01'",
                     name, dataset.path);
  }
  return *std::move(dates);
}

Date Dates::date_at(std::size_t position) const {
  return clock.calendar.date_of(whole_units(moments[position], kDay));
}

std::string Dates::text_of(Nanoseconds moment) const {
  return clock.calendar.format(whole_units(moment, kSecond));
}

std::vector<std::int64_t> internal::field_of(const Dates& dates, std::string_view field) {
  std::vector<std::int64_t> values(dates.moments.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Nanoseconds moment = dates.moments[i];
    if (moment == kNoMoment) fail<ValueError>("the time at position {} is missing", i);
    const Date date = dates.date_at(i);
    const std::int64_t day = whole_units(moment, kDay);
    values[i] = field == "year"     ? date.year
                : field == "season" ? date.month % 12 / 3
                : field == "month"  ? date.month
                : field == "day"    ? date.day
                : field == "hour"   ? whole_units(moment, kHour) - 24 * day
                                    : day - dates.clock.calendar.month_start(date.year, 1) + 1;
  }
  return values;
}

Array internal::bounds_with_units(const DatasetState& dataset, const std::string& name) {
  const Json of_coordinate = parse_json(dataset.coordinate(name).attrs());
  return with_attrs(dataset.coordinate(dataset.bounds_of(name)), [&](Json& attrs) {
    for (const char* key : {"units", "calendar"}) {
      if (!attrs.contains(key) && of_coordinate.contains(key)) attrs[key] = of_coordinate[key];
    }
  });
}

std::string internal::number_text(long double value, DType dtype) {
  if (!dtype.is_float()) return fmt::format("{:.0f}", value);
  if (dtype.itemsize() <= 4) return fmt::to_string(static_cast<float>(value));
  return fmt::format("{:.10g}", static_cast<double>(value));
}

CoordinateMeaning meaning_of_coordinate(const std::string& name, const Array& coordinate) {
  const std::optional<Dates> dates = dates_if_understood(coordinate);
  if (!dates) {
    const Array counts = coordinate.dtype().is_time() ? coordinate.astype(int64) : coordinate;
    return {counts.astype(float64), std::nullopt,
            points_down(name, parse_json(coordinate.attrs()))};
  }
  std::vector<double> seconds;
  seconds.reserve(dates->moments.size());
  for (const Nanoseconds moment : dates->moments) {
    seconds.push_back(moment == kNoMoment
                          ? NAN
                          : static_cast<double>(static_cast<long double>(moment) / kSecond));
  }
  return {asarray(seconds, coordinate.shape()), dates->clock.calendar};
}

std::optional<std::pair<std::string, std::string>> range_of_coordinate(const Array& coordinate) {
  const DType dtype = coordinate.dtype();
  const bool has_order = coordinate.ndim() == 1;
  if (coordinate.size() == 0 || dtype.is_complex()) return std::nullopt;
  if (dtype.is_text()) {
    if (!has_order) return std::nullopt;
    return std::pair(coordinate[{0}].to_strings().front(), coordinate[{-1}].to_strings().front());
  }
  if (std::optional<Dates> dates = dates_if_understood(coordinate)) {
    std::erase(dates->moments, kNoMoment);
    return ends_of(dates->moments, has_order,
                   [&](Nanoseconds moment) { return dates->text_of(moment); });
  }
  // A map of latitudes may be far larger than the budget.
  const bool is_large = dtype.is_real() && coordinate.ndim() > 1;
  std::vector<long double> numbers =
      numbers_of(is_large ? stack({nanmin(coordinate), nanmax(coordinate)}) : coordinate);
  std::erase_if(numbers, [](long double value) { return std::isnan(value); });
  return ends_of(numbers, has_order, [&](long double value) { return number_text(value, dtype); });
}

}  // namespace chunkwise
