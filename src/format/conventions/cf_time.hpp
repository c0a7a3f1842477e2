#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace chunkwise::internal {

/// Wide enough for millions of years.
__extension__ using Nanoseconds = __int128;

inline constexpr std::int64_t kSecond = 1'000'000'000;
inline constexpr std::int64_t kMinute = 60 * kSecond;
inline constexpr std::int64_t kHour = 60 * kMinute;
inline constexpr std::int64_t kDay = 24 * kHour;

/// What CF units such as "hours since 1900-01-01" or "days" mean.
struct TimeUnits {
  Nanoseconds step = 1;
  /// From a day that is fixed for each calendar. The standard and the proleptic Gregorian one share
  /// it. Zero for a duration.
  Nanoseconds epoch = 0;
  /// The text after "since". Empty for a duration.
  std::string since{};
};

/// One name for each calendar that has several: "noleap" for "365_day", and "standard" for none.
std::string calendar_name(std::string_view attribute);

/// Empty unless the units are those of a date or a duration. Throws ValueError for a date that is
/// malformed or not in the calendar, and for steps of no fixed length, such as months.
std::optional<TimeUnits> parse_time_units(std::string_view units, const std::string& calendar);

/// Whether the units are those of a date or a duration in microseconds or nanoseconds, whose counts
/// outgrow the 53 bits of a float64.
bool counts_fine_steps(std::string_view units);

/// The longest of days, hours, minutes, seconds and its thousandths that divides both spans.
Nanoseconds common_time_step(Nanoseconds a, Nanoseconds b);

/// The step must be one that `common_time_step` gives.
std::string time_units_text(const TimeUnits& units);

}  // namespace chunkwise::internal
