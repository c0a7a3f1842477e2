#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dataset/labelled/state.hpp"
#include "format/conventions/dates.hpp"

namespace chunkwise::internal {

enum class GlobeAxis : std::uint8_t { None, Latitude, Longitude };

/// By the attributes of a real array or, where they do not tell, by its name.
GlobeAxis globe_axis_of(const std::string& name, const Array& coordinate);

/// The values of a latitude, a longitude or their bounds in degrees. `units` may be radians.
std::vector<double> degrees_of(const Array& values, const std::string& units);

/// Numbers that are proportional to the areas of the cells along a latitude or longitude of one
/// axis. Without bounds, a cell reaches half way to its neighbours.
std::vector<double> cell_sizes_along(const DatasetState& dataset, const std::string& name);

/// The one of `names` that is time, by the dataset's array of that name or else by the name itself.
/// Empty if none is, or if several are equally.
std::string time_among(const DatasetState& dataset, const std::vector<std::string>& names);

/// What stands for a missing date. It lies before all others.
inline constexpr Nanoseconds kNoMoment = -(Nanoseconds{1} << 120);

/// The values of an array of dates, in C order.
struct Dates {
  Clock clock;
  std::vector<Nanoseconds> moments;

  /// Of a decoded array. Empty unless it holds dates; see `Clock::of`.
  static std::optional<Dates> of(const Array& array);
  /// Throws ValueError, with the reason, unless the dataset's array of that name holds dates.
  static Dates required(const DatasetState& dataset, const std::string& name);

  [[nodiscard]] Date date_at(std::size_t position) const;
  [[nodiscard]] std::string text_of(Nanoseconds moment) const;
};

/// The field "year", "season", "month", "day", "dayofyear" or "hour" of each date. Seasons count
/// from 0 for December to February. No date may be missing.
std::vector<std::int64_t> field_of(const Dates& dates, std::string_view field);

/// The bounds of a coordinate, decoded, and with its units and calendar if they have none.
Array bounds_with_units(const DatasetState& dataset, const std::string& name);

/// The shortest text that tells a value of `dtype`.
std::string number_text(long double value, DType dtype);

}  // namespace chunkwise::internal
