#include "base/times.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "base/text_cursor.hpp"

namespace chunkwise::internal {

namespace {

__extension__ using Wide = __int128;

constexpr Wide kSecond = 1'000'000'000'000'000'000;
constexpr Wide kDay = 86400 * kSecond;
constexpr int kDaysIn400Years = 146097;
constexpr int kMonthsIn400Years = 4800;

struct UnitInfo {
  std::string_view name;
  std::string_view plural;
  Wide attoseconds;
};

constexpr std::array<UnitInfo, 14> kUnits{{
    {"Y", "years", kDay* kDaysIn400Years / 400},
    {"M", "months", kDay* kDaysIn400Years / kMonthsIn400Years},
    {"W", "weeks", 7 * kDay},
    {"D", "days", kDay},
    {"h", "hours", 3600 * kSecond},
    {"m", "minutes", 60 * kSecond},
    {"s", "seconds", kSecond},
    {"ms", "milliseconds", kSecond / 1000},
    {"us", "microseconds", kSecond / 1'000'000},
    {"ns", "nanoseconds", 1'000'000'000},
    {"ps", "picoseconds", 1'000'000},
    {"fs", "femtoseconds", 1000},
    {"as", "attoseconds", 1},
    {"generic", "generic time units", 1},
}};

const UnitInfo& info(TimeUnit unit) { return kUnits[static_cast<std::size_t>(unit)]; }
Wide step_of(DType dtype) { return info(dtype.time_unit()).attoseconds * dtype.time_multiplier(); }
bool is_generic(DType dtype) { return dtype.time_unit() == TimeUnit::Generic; }

Wide floor_divide(Wide a, Wide b) { return a / b - Wide{a % b < 0}; }
Wide common_divisor(Wide a, Wide b) { return b == 0 ? a : common_divisor(b, a % b); }

std::int64_t narrow(Wide count, DType dtype) {
  if (count <= kNotATime || count > INT64_MAX) {
    fail<OverflowError>("a time is out of bounds for {}", dtype.name());
  }
  return static_cast<std::int64_t>(count);
}

/// The day on which a month begins. Both count from January 1970.
Wide first_day_of(Wide month) {
  // In years that begin in March, the leap day comes last.
  const Wide year = floor_divide(month - 2, 12) + 1970;
  const Wide month_of_year = month - 2 - (year - 1970) * 12;
  const Wide leap_days = floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
  constexpr int kDaysBefore1970 = 719468;
  return 365 * year + leap_days + (153 * month_of_year + 2) / 5 - kDaysBefore1970;
}

Wide month_of(Wide day) {
  Wide month = floor_divide(day * kMonthsIn400Years, kDaysIn400Years) + 1;
  while (first_day_of(month) > day) --month;
  return month;
}

Wide months_in_step(DType dtype) { return step_of(dtype) / info(TimeUnit::Month).attoseconds; }

Wide rescale(Wide count, DType from, DType to) {
  const StepRatio ratio = step_ratio(from, to);
  Wide scaled = 0;
  if (__builtin_mul_overflow(count, ratio.numerator, &scaled)) return kNotATime;
  return floor_divide(scaled, ratio.denominator);
}

/// A datetime as written: a day, the time since its start, and the unit of the last field.
struct Moment {
  Wide day = 0;
  Wide attoseconds = 0;
  TimeUnit unit = TimeUnit::Year;
};

class DatetimeReader : TextCursor {
 public:
  explicit DatetimeReader(std::string_view text) : TextCursor(text), text_(text) {}

  Moment read() {
    const bool before_zero = take("-");
    const std::size_t year_digits = digits();
    if (year_digits == 0 || year_digits > 15) refuse();
    const Wide year = number(year_digits, 0, INT64_MAX);
    Wide month = ((before_zero ? -year : year) - 1970) * 12;
    if (field("-", TimeUnit::Month)) month += number(2, 1, 12) - 1;
    moment_.day = first_day_of(month);
    if (field("-", TimeUnit::Day)) {
      moment_.day += number(2, 1, first_day_of(month + 1) - moment_.day) - 1;
      if (field("T ", TimeUnit::Hour)) read_time_of_day();
    }
    if (!rest_.empty()) refuse();
    return moment_;
  }

 private:
  void read_time_of_day() {
    moment_.attoseconds = number(2, 0, 23) * 3600 * kSecond;
    if (field(":", TimeUnit::Minute)) moment_.attoseconds += number(2, 0, 59) * 60 * kSecond;
    if (field(":", TimeUnit::Second)) {
      moment_.attoseconds += number(2, 0, 59) * kSecond;
      if (take(".")) read_fraction();
    }
    take("Z");
  }

  void read_fraction() {
    const std::size_t count = digits();
    if (count == 0 || count > 18) refuse();
    Wide fraction = number(count, 0, kSecond);
    for (std::size_t i = count; i < 18; ++i) fraction *= 10;
    moment_.attoseconds += fraction;
    moment_.unit =
        static_cast<TimeUnit>(static_cast<std::size_t>(TimeUnit::Second) + (count + 2) / 3);
  }

  bool field(std::string_view separators, TimeUnit unit) {
    if (!take(separators)) return false;
    moment_.unit = unit;
    return true;
  }

  Wide number(std::size_t count, Wide least, Wide most) {
    if (digits() != count) refuse();
    const Wide value = take_digits(count);
    if (value < least || value > most) refuse();
    return value;
  }

  [[noreturn]] void refuse() const {
    fail<ValueError>("'{}' is no date of the form 2020-01-31 or 2020-01-31T12:00:00.5", text_);
  }

  std::string_view text_;
  Moment moment_;
};

bool names_no_time(std::string_view text) {
  return text.empty() || text == "NaT" || text == "nat" || text == "NAT";
}

}  // namespace

std::string_view time_unit_name(TimeUnit unit) { return info(unit).name; }

std::optional<TimeUnit> find_time_unit(std::string_view name) {
  const auto* found = std::ranges::find(kUnits, name == "μs" ? "us" : name, &UnitInfo::name);
  if (found == kUnits.end()) return {};
  return static_cast<TimeUnit>(found - kUnits.begin());
}

DType with_step_of(DType::Kind kind, DType like) {
  const auto make = kind == DType::Kind::Datetime ? DType::datetime : DType::timedelta;
  return make(like.time_unit(), like.time_multiplier());
}

DType common_time_type(DType a, DType b) {
  const DType::Kind kind = a.is_datetime() ? a.kind() : b.kind();
  if (a.time_unit() > b.time_unit()) std::swap(a, b);
  if (is_generic(b)) return with_step_of(kind, a);
  Wide longer = step_of(a) / info(b.time_unit()).attoseconds;
  if (counts_months(a) && !counts_months(b)) {
    if (a.is_timedelta()) {
      fail<TypeError>("{} and {} have no common unit: months differ in length", a.name(), b.name());
    }
    // Months begin with a day.
    longer = std::max<Wide>(kDay / info(b.time_unit()).attoseconds, 1);
  }
  const auto multiplier = static_cast<std::int64_t>(common_divisor(longer, b.time_multiplier()));
  return with_step_of(kind, DType::timedelta(b.time_unit(), multiplier));
}

StepRatio step_ratio(DType from, DType to) {
  if (is_generic(from) || is_generic(to)) return {};
  const Wide divisor = common_divisor(step_of(from), step_of(to));
  if (std::max(step_of(from), step_of(to)) / divisor > INT64_MAX) {
    fail<OverflowError>("the units of {} and {} are too far apart", from.name(), to.name());
  }
  return {static_cast<std::int64_t>(step_of(from) / divisor),
          static_cast<std::int64_t>(step_of(to) / divisor)};
}

std::int64_t convert_time(std::int64_t count, DType from, DType to) {
  if (count == kNotATime || is_generic(from) || is_generic(to) || from.kind() != to.kind())
    return count;
  if (!from.is_datetime() || counts_months(from) == counts_months(to)) {
    return narrow(rescale(count, from, to), to);
  }
  const DType days = DType::datetime(TimeUnit::Day);
  if (counts_months(from)) {
    return narrow(rescale(first_day_of(count * months_in_step(from)), days, to), to);
  }
  return narrow(floor_divide(month_of(rescale(count, from, days)), months_in_step(to)), to);
}

std::string format_time(std::int64_t count, DType dtype) {
  if (count == kNotATime) return "NaT";
  const TimeUnit unit = dtype.time_unit();
  const Wide units = Wide{count} * dtype.time_multiplier();
  if (dtype.is_timedelta() || is_generic(dtype))
    return fmt::format("{} {}", units, info(unit).plural);

  const Wide length = info(unit).attoseconds;
  const Wide day = length < kDay ? floor_divide(units, kDay / length) : units * (length / kDay);
  const Wide month = counts_months(dtype) ? count * months_in_step(dtype) : month_of(day);
  const Wide year = floor_divide(month, 12);
  std::string text = fmt::format("{:04}", year + 1970);
  if (unit >= TimeUnit::Month) text += fmt::format("-{:02}", month - 12 * year + 1);
  if (unit >= TimeUnit::Week) text += fmt::format("-{:02}", day - first_day_of(month) + 1);
  if (unit < TimeUnit::Hour) return text;

  const Wide since_midnight = (units - day * (kDay / length)) * length;
  const Wide seconds = since_midnight / kSecond;
  text += fmt::format("T{:02}", seconds / 3600);
  if (unit >= TimeUnit::Minute) text += fmt::format(":{:02}", seconds / 60 % 60);
  if (unit >= TimeUnit::Second) text += fmt::format(":{:02}", seconds % 60);
  if (unit > TimeUnit::Second) {
    const int places = 3 * (static_cast<int>(unit) - static_cast<int>(TimeUnit::Second));
    text += fmt::format(".{:0{}}", since_midnight % kSecond / length, places);
  }
  return text;
}

std::int64_t parse_datetime(std::string_view text, DType dtype) {
  if (names_no_time(text)) return kNotATime;
  const Moment moment = DatetimeReader(text).read();
  if (is_generic(dtype)) fail<ValueError>("the datetime '{}' needs a type with a unit", text);
  if (counts_months(dtype)) {
    return narrow(floor_divide(month_of(moment.day), months_in_step(dtype)), dtype);
  }
  Wide attoseconds = 0;
  if (__builtin_mul_overflow(moment.day, kDay, &attoseconds) ||
      __builtin_add_overflow(attoseconds, moment.attoseconds, &attoseconds)) {
    fail<OverflowError>("'{}' is out of bounds for {}", text, dtype.name());
  }
  return narrow(floor_divide(attoseconds, step_of(dtype)), dtype);
}

DType datetime_type_of(std::string_view text) {
  return DType::datetime(names_no_time(text) ? TimeUnit::Generic
                                             : DatetimeReader(text).read().unit);
}

}  // namespace chunkwise::internal
