#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace chunkwise {

/// In the standard and the Julian calendar, the year before 1 is -1. The others have a year 0.
struct Date {
  std::int64_t year = 1;
  int month = 1;
  int day = 1;
};

/// A calendar of the CF conventions. It numbers the days from one near the start of the year 0.
/// The standard, the proleptic Gregorian and the Julian calendar give one day the same number.
class Calendar {
 public:
  /// Takes the attribute `calendar`, in any of its spellings. Throws ValueError for an unknown one.
  explicit Calendar(std::string_view name = "standard");

  /// "standard", "proleptic_gregorian", "julian", "noleap", "all_leap" or "360_day".
  [[nodiscard]] std::string_view name() const;

  /// Empty if the calendar has no such day.
  [[nodiscard]] std::optional<std::int64_t> day_number(Date date) const;
  [[nodiscard]] Date date_of(std::int64_t day_number) const;

  /// The number of a month's first day. Months past 12 go on into the next years.
  [[nodiscard]] std::int64_t month_start(std::int64_t year, std::int64_t month) const;
  /// The days of a mean year.
  [[nodiscard]] double year_length() const;

  /// Such as "2001-03-04 12:00", for the seconds since the start of day 0. A time of day is given
  /// only as far as it is not zero.
  [[nodiscard]] std::string format(std::int64_t seconds) const;

 private:
  enum class Rule : std::uint8_t { Standard, Gregorian, Julian, NoLeap, AllLeap, Days360 };

  [[nodiscard]] bool lacks_year_zero() const;
  static std::int64_t days_before(std::int64_t year, Rule rule);

  Rule rule_;
};

}  // namespace chunkwise
#pragma GCC visibility pop
