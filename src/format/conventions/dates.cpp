#include "format/conventions/dates.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "base/text_cursor.hpp"
#include "format/conventions/cf.hpp"
#include "format/conventions/quantities.hpp"

namespace chunkwise::internal {

namespace {

/// Unlike a file's reference time, what a user types must have a year of four digits in front, so
/// that no other order of the fields can pass for it.
class DateReader : TextCursor {
 public:
  DateReader(std::string_view text, const Calendar& calendar)
      : TextCursor(trimmed(text)), text_(rest_), calendar_(calendar) {}

  Span read() {
    const int sign = take("-") ? -1 : 1;
    const bool packed = digits() == 8;
    if (!packed && digits() != 4 && (digits() < 4 || digits() > 7 || digits() == rest_.size())) {
      refuse();
    }
    Date date{.year = sign * number(packed ? 4 : digits())};
    if (!packed && rest_.empty()) return months(date, 12);
    if (!packed && !take("-/")) refuse();
    date.month = static_cast<int>(number(2));
    if (!packed && rest_.empty()) return months(date, 1);
    if (!packed && !take("-/")) refuse();
    date.day = static_cast<int>(number(2));
    const auto [time, length] =
        take("Tt ") ? read_time() : std::pair<Nanoseconds, Nanoseconds>(0, kDay);
    if (!rest_.empty()) refuse();
    const Nanoseconds begin = Nanoseconds{day_number(date)} * kDay + time;
    return {begin, begin + length};
  }

 private:
  [[nodiscard]] Span months(const Date& first, int count) const {
    return {Nanoseconds{day_number(first)} * kDay,
            Nanoseconds{calendar_.month_start(first.year, first.month + count)} * kDay};
  }

  /// The time since midnight in UTC, and the length of its last field.
  std::pair<Nanoseconds, Nanoseconds> read_time() {
    Nanoseconds length = kHour;
    Nanoseconds time = field(23) * length;
    for (const std::int64_t unit : {kMinute, kSecond}) {
      if (!take(":")) break;
      length = unit;
      time += field(59) * length;
    }
    if (length == kSecond && take(".")) {
      do {
        length /= 10;
        time += number(1) * length;
      } while (digits() != 0 && length > 1);
    }
    if (take("Zz")) return {time, length};
    const int sign = take("+") ? 1 : take("-") ? -1 : 0;
    if (sign == 0) return {time, length};
    time -= sign * field(23) * kHour;
    if (take(":") || digits() != 0) time -= sign * field(59) * kMinute;
    return {time, length};
  }

  [[nodiscard]] std::int64_t day_number(const Date& date) const {
    if (const auto found = calendar_.day_number(date)) return *found;
    if (!calendar_.day_number({date.year, date.month, 1})) {
      fail<ValueError>("the {} calendar has no date {}; write year-month-day, as in 2001-03-04",
                       calendar_.name(), text_);
    }
    const auto day_text = [&](std::int64_t day) {
      return calendar_.format(day * (kDay / kSecond));
    };
    const std::string last = day_text(calendar_.month_start(date.year, date.month + 1) - 1);
    fail<ValueError>(
        "the {} calendar has no date {}; that month ends on {}, and {} means all of it",
        calendar_.name(), text_, last, last.substr(0, last.size() - 3));
  }

  std::int64_t number(std::size_t most_digits) {
    const std::size_t count = std::min(digits(), most_digits);
    if (count == 0) refuse();
    return take_digits(count);
  }

  std::int64_t field(std::int64_t most) {
    const std::int64_t value = number(2);
    if (value > most) refuse();
    return value;
  }

  [[noreturn]] void refuse() const {
    fail<ValueError>(
        "'{}' is ambiguous or no date; write YYYY-MM-DD with a year of four digits, as in 2001, "
        "2001-03, 2001-03-04 or 2001-03-04T12:00",
        text_);
  }

  std::string_view text_;
  const Calendar& calendar_;
};

}  // namespace

Span parse_date(std::string_view text, const Calendar& calendar) {
  return DateReader(text, calendar).read();
}

std::int64_t whole_units(Nanoseconds moment, Nanoseconds unit) {
  return static_cast<std::int64_t>(moment / unit - (moment % unit < 0 ? 1 : 0));
}

std::optional<Clock> Clock::of(const std::string& attrs) {
  const std::string units = cf_text(attrs, "units");
  if (!counts_dates(units)) return std::nullopt;
  const Calendar calendar(cf_text(attrs, "calendar"));
  return Clock{calendar, parse_time_units(units, std::string(calendar.name())).value()};
}

Nanoseconds Clock::moment_at(long double count, DType stored) const {
  const long double offset = count * static_cast<long double>(units.step);
  // Beyond a million years, a number is a marker that nothing declares.
  if (!(std::abs(offset) < 3e22L)) fail<ValueError>("{} is too far off to be a date", count);
  if (count == std::floor(count)) return units.epoch + static_cast<Nanoseconds>(count) * units.step;
  const Nanoseconds moment = units.epoch + static_cast<Nanoseconds>(std::round(offset));
  const long double rounding = std::abs(offset) * (stored.itemsize() <= 4 ? 0x1p-24L : 0x1p-50L);
  for (const std::int64_t unit : {kDay, kHour, kMinute, kSecond}) {
    const Nanoseconds nearest = Nanoseconds{whole_units(moment + unit / 2, unit)} * unit;
    if (std::abs(static_cast<long double>(nearest - moment)) <=
        std::max(rounding, static_cast<long double>(units.step) * kDrift)) {
      return nearest;
    }
  }
  return moment;
}

long double Clock::count_at(Nanoseconds moment) const {
  const Nanoseconds offset = moment - units.epoch;
  const Nanoseconds whole = offset / units.step;
  return static_cast<long double>(whole) +
         static_cast<long double>(offset % units.step) / static_cast<long double>(units.step);
}

}  // namespace chunkwise::internal
