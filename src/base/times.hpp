#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "chunkwise/dtype.hpp"

namespace chunkwise::internal {

/// NumPy's abbreviation, such as "ms"; "generic" for no unit.
std::string_view time_unit_name(TimeUnit unit);
std::optional<TimeUnit> find_time_unit(std::string_view name);

/// A datetime or timedelta, as `kind` says, with the step of `like`.
DType with_step_of(DType::Kind kind, DType like);

/// The longest step that both types' steps are multiples of: a datetime if either is one. Throws
/// TypeError for a timedelta in months or years against shorter units.
DType common_time_type(DType a, DType b);

/// Whether a step is months or years.
constexpr bool counts_months(DType dtype) { return dtype.time_unit() <= TimeUnit::Month; }

/// A count of one step times this is a count of another.
struct StepRatio {
  std::int64_t numerator = 1;
  std::int64_t denominator = 1;
};

/// Takes months and years at their mean length. Throws OverflowError if it does not fit.
StepRatio step_ratio(DType from, DType to);

/// The count in the steps of `to`, rounded down as in NumPy. Throws OverflowError if it does not
/// fit.
std::int64_t convert_time(std::int64_t count, DType from, DType to);

/// As NumPy prints it: "2020-01-31T12:00", "90 minutes" or "NaT".
std::string format_time(std::int64_t count, DType dtype);

/// The count of a datetime in ISO 8601 with no time zone, or of "NaT". Throws ValueError.
std::int64_t parse_datetime(std::string_view text, DType dtype);
/// The datetime type in whose unit that text is written. Throws ValueError.
DType datetime_type_of(std::string_view text);

}  // namespace chunkwise::internal
