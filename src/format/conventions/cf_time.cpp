#include "format/conventions/cf_time.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "base/text_cursor.hpp"
#include "chunkwise/calendar.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::string_view kSince = " since ";

struct TimeStep {
  std::int64_t length;
  /// In the singular. The first is the one that is written.
  std::array<std::string_view, 4> names;
};

constexpr std::array<TimeStep, 7> kSteps{{
    {kDay, {"day", "d"}},
    {kHour, {"hour", "hr", "h"}},
    {kMinute, {"minute", "min"}},
    {kSecond, {"second", "sec", "s"}},
    {1'000'000, {"millisecond", "millisec", "msec", "ms"}},
    {1'000, {"microsecond", "microsec", "usec", "us"}},
    {1, {"nanosecond", "nsec", "ns"}},
}};

/// C programs often count the terminator of an attribute.
std::string_view unpadded(std::string_view text) { return trimmed(text, {" \t\r\n\0", 5}); }

std::optional<std::int64_t> step_named(const std::string& word, const std::string& calendar) {
  const auto is = [&](std::string_view name) {
    return !name.empty() && (word == name || (name.size() > 1 && word == std::string(name) + 's'));
  };
  for (const TimeStep& step : kSteps) {
    if (std::ranges::any_of(step.names, is)) return step.length;
  }
  if (is("week")) return 7 * kDay;
  if (is("month") && calendar == "360_day") return 30 * kDay;
  if (is("common_year")) return 365 * kDay;
  return std::nullopt;
}

/// Reads a reference time in lower case: "1992-10-8 15:15:42.5 -6:00", or any start of that.
class ReferenceTime : TextCursor {
 public:
  using TextCursor::TextCursor;

  std::optional<Nanoseconds> read(const std::string& calendar) {
    const std::optional<std::int64_t> day = read_date(calendar);
    std::int64_t time = 0;
    skip_spaces();
    if (skip("t") || digits() != 0) time = read_clock();
    time -= read_zone();
    if (!day || !valid_ || !rest_.empty()) return std::nullopt;
    return Nanoseconds{*day} * kDay + time;
  }

 private:
  std::optional<std::int64_t> read_date(const std::string& calendar) {
    const int sign = skip("-") ? -1 : 1;
    const bool packed = digits() == 8;
    const std::int64_t year = sign * number(packed ? 4 : 7, INT32_MAX);
    const std::int64_t month = packed || skip("-") ? number(2, 12) : 1;
    const std::int64_t day = packed || skip("-") ? number(2, 31) : 1;
    return Calendar(calendar).day_number({year, static_cast<int>(month), static_cast<int>(day)});
  }

  std::int64_t read_clock() {
    std::int64_t time = number(2, 23) * kHour;
    if (skip(":") || digits() != 0) time += number(2, 59) * kMinute;
    if (!skip(":") && digits() == 0) return time;
    time += number(2, 59) * kSecond;
    if (!skip(".")) return time;
    for (std::int64_t place = kSecond / 10; digits() != 0; place /= 10) {
      time += number(1, 9) * place;
    }
    return time;
  }

  /// How far the zone is ahead of UTC.
  std::int64_t read_zone() {
    skip_spaces();
    if (skip("z") || skip("utc") || skip("gmt")) skip_spaces();
    if (rest_.empty()) return 0;
    const int sign = skip("-") ? -1 : 1;
    if (sign > 0) skip("+");
    std::int64_t offset = number(digits() == 3 ? 1 : 2, 23) * kHour;
    if (skip(":") || digits() != 0) offset += number(2, 59) * kMinute;
    return sign * offset;
  }

  std::int64_t number(std::size_t most_digits, std::int64_t most) {
    const std::size_t count = std::min(digits(), most_digits);
    const std::int64_t value = take_digits(count);
    valid_ = valid_ && count != 0 && value <= most;
    return value;
  }

  bool skip(std::string_view word) {
    const bool found = rest_.starts_with(word);
    if (found) rest_.remove_prefix(word.size());
    return found;
  }

  void skip_spaces() { rest_ = unpadded(rest_); }

  bool valid_ = true;
};

}  // namespace

std::string calendar_name(std::string_view attribute) {
  std::string name = lowered(unpadded(attribute));
  if (name.empty() || name == "gregorian") return "standard";
  if (name == "365_day") return "noleap";
  if (name == "366_day") return "all_leap";
  return name;
}

std::optional<TimeUnits> parse_time_units(std::string_view units, const std::string& calendar) {
  const std::string lower = lowered(units);
  const std::size_t at = lower.find(kSince);
  const std::string word(unpadded(std::string_view(lower).substr(0, at)));
  const std::optional<std::int64_t> step = step_named(word, calendar);
  if (at == std::string::npos) {
    // Case tells a second from a siemens, and an hour from a henry.
    const bool is_symbol = word.size() <= 2;
    if (!step || (is_symbol && word != unpadded(units))) return std::nullopt;
    return TimeUnits{*step};
  }
  if (!step) fail<ValueError>("in '{}', '{}' is no fixed length of time", units, word);
  const std::string since(unpadded(units.substr(at + kSince.size())));
  const std::optional<Nanoseconds> epoch = ReferenceTime(lowered(since)).read(calendar);
  if (!epoch) fail<ValueError>("'{}' is no date of the {} calendar", since, calendar);
  return TimeUnits{*step, *epoch, since};
}

bool counts_fine_steps(std::string_view units) {
  const std::string lower = lowered(unpadded(units));
  const std::size_t at = lower.find(kSince);
  // As to xarray, a number of "ns" is a measurement like any other.
  if (at == std::string::npos) return lower == "microseconds" || lower == "nanoseconds";
  const std::string word(unpadded(std::string_view(lower).substr(0, at)));
  return step_named(word, "").value_or(kDay) <= 1'000;
}

Nanoseconds common_time_step(Nanoseconds a, Nanoseconds b) {
  const auto divides = [&](const TimeStep& step) {
    return a % step.length == 0 && b % step.length == 0;
  };
  return std::ranges::find_if(kSteps, divides)->length;
}

std::string time_units_text(const TimeUnits& units) {
  const auto* step =
      std::ranges::find(kSteps, static_cast<std::int64_t>(units.step), &TimeStep::length);
  return fmt::format("{}s{}{}", step->names[0], units.since.empty() ? "" : " since ", units.since);
}

}  // namespace chunkwise::internal
