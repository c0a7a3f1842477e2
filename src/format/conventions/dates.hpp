#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "chunkwise/calendar.hpp"
#include "chunkwise/dtype.hpp"
#include "format/conventions/cf_time.hpp"

namespace chunkwise::internal {

// A moment is a count of nanoseconds since the start of its calendar's day 0.

/// The moments from `begin` on that lie before `end`.
struct Span {
  Nanoseconds begin;
  Nanoseconds end;
};

/// The year, month, day, hour, minute or second that a user writes as "2001", "2001-03" and so on
/// up to "2001-03-04T12:30:00Z". Throws ValueError, with the form to use, for a date that is
/// ambiguous or that the calendar lacks.
Span parse_date(std::string_view text, const Calendar& calendar);

/// How many whole `unit`s lie before a moment.
std::int64_t whole_units(Nanoseconds moment, Nanoseconds unit);

/// What the numbers of an array of dates mean.
struct Clock {
  /// By how many steps a float may drift, as when 1/24 is added up or printed with few digits.
  static constexpr long double kDrift = 1e-6L;

  Calendar calendar;
  TimeUnits units;

  /// From the attributes `units` and `calendar`. Empty unless the units are those of a date. Throws
  /// ValueError if they are, but cannot be understood.
  static std::optional<Clock> of(const std::string& attrs);

  /// A float that is within its rounding of a whole hour, minute and so on means that one.
  [[nodiscard]] Nanoseconds moment_at(long double count, DType stored) const;
  [[nodiscard]] long double count_at(Nanoseconds moment) const;
};

}  // namespace chunkwise::internal
